"""Statements split only where they end."""

import pytest

from querybeat.sql.quoting import Quoting
from querybeat.sql.splitter import code_of, leading_words, position, split

EITHER = [
    "SELECT 'a;b'",
    'SELECT "a;b"',
    "SELECT 'it''s;'",
    "SELECT 1 -- it's; fine\n+ 2",
    "SELECT /* it's; fine */ 1",
    "SELECT '--', '/*'",
    "SELECT '$d$', '$.a' WHERE 'ab' LIKE 'a%'",
    "SELECT `a;'b`",
    "CREATE TRIGGER t BEGIN SELECT CASE WHEN a THEN ';' END; c; /* done */ END",
    "CREATE TABLE t (function int, begin date)",
]
HIVE = [r"SELECT 'a\';b'", r"SELECT 'a\\'", "SELECT $d$"]
STANDARD = [
    r"SELECT 'a\'",
    r"SELECT E'a\';b'",
    "DO $$ BEGIN PERFORM 1; END $$",
    "SELECT $a$ it's; $b$ $$ $a$",
    "SELECT a$b$c",
    "CREATE FUNCTION f() RETURNS int AS $$ BEGIN RETURN 1; END $$ LANGUAGE plpgsql",
    "CREATE FUNCTION f() BEGIN ATOMIC END",
]


@pytest.mark.parametrize(
    ("quoting", "text"),
    [(Quoting.HIVE, text) for text in EITHER + HIVE]
    + [(Quoting.STANDARD, text) for text in EITHER + STANDARD],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_statement_is_kept_whole(quoting, text):
    script = f"\ufeff-- don't; stop\r\n{text};;\r\n\r\n{text}\r\n; -- that's all"
    statements = split(script, quoting)
    assert [statement.text for statement in statements] == [text, text]
    assert [script[each.offset : each.end] for each in statements] == [text, text]


def test_a_dollar_tag_that_never_closes_opens_nothing():
    statements = split("SELECT $d$; SELECT 2", Quoting.STANDARD)
    assert [statement.text for statement in statements] == ["SELECT $d$", "SELECT 2"]


@pytest.mark.parametrize("rest", ["/* oops; SELECT 2", "SELECT 'oops; SELECT 2"])
def test_what_is_never_closed_is_left_for_the_engine_to_refuse(rest):
    assert [statement.text for statement in split(f"SELECT 1; {rest}")] == ["SELECT 1", rest]


def test_code_has_nothing_that_is_quoted():
    text = """SELECT $$it's$$, e'\\'', "a""b"/* ' */FROM t_$day$ -- $day$"""
    assert code_of(text, Quoting.STANDARD, ["day"]) == """SELECT '', '', "" FROM t_$day$  """
    assert code_of('`a`.b = "c"', Quoting.HIVE, keep_names=True) == "`a`.b = ''"


def test_leading_words_skip_comments():
    assert leading_words("/* a */ insert -- b\n into t", 2) == ("INSERT", "INTO")


def test_a_byte_order_mark_takes_no_column():
    assert position("\ufeffab\r\ncd", 2) == (1, 2)
    assert position("\ufeffab\r\ncd", 6) == (2, 2)
