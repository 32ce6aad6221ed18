"""Each statement's form, its place in a script, and its syntax errors."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.model.command import Dialect, Step, StepType
from querybeat.sql import grammar
from querybeat.sql.grammar import BackfillMode, is_schedule_statement, parse
from tests.support.grammar import altered, create, definition, quoting_of, refusal, statement

WHOLE = [
    *["CREATE", "OR", "REPLACE", "SCHEDULED", "QUERY", "`Job`", "EVERY", "2", "DAYS", "OFFSET"],
    *["BY", "'03:00'", "STARTING", "'2027-01-01'", "ENDING", "'2028-01-01'", "EXECUTED", "AS"],
    *['"Ann"', "DISABLE", "AFTER", "`a`", ",", "`b`", "WITH", "(", "RETRY", "=", "2", ","],
    *["wait_for_files", "=", "(", "(", "path", "=", "'/p'", ")", ")", ")", "DEFINED", "AS"],
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ALTER SCHEDULED QUERY a ENABLE", grammar.SetEnabled("a", True)),
        ("ALTER SCHEDULED QUERY a enabled", grammar.SetEnabled("a", True)),
        ("ALTER SCHEDULED QUERY a DISABLE", grammar.SetEnabled("a", False)),
        ("ALTER SCHEDULED QUERY a DISABLED;", grammar.SetEnabled("a", False)),
        ("ALTER SCHEDULED QUERY execute EXECUTE", grammar.ExecuteSchedule("execute")),
        ("ALTER SCHEDULED QUERY a EXECUTED AS 'o\\'b'", grammar.AlterSchedule("a", "o'b")),
        ("DROP SCHEDULED QUERY 1st_Job", grammar.DropSchedule("1st_Job", False)),
        ("DROP SCHEDULED QUERY if", grammar.DropSchedule("if", False)),
        ("DROP SCHEDULED QUERY IF EXISTS `a``;b`", grammar.DropSchedule("a`;b", True)),
        ("SHOW SCHEDULED QUERIES", grammar.ShowSchedules(None)),
        ("SHOW SCHEDULED QUERIES LIKE 'a\\_%'", grammar.ShowSchedules("a\\_%")),
        ("SHOW SCHEDULED QUERIES 'a*'", grammar.ShowSchedules("a*")),
        ("; show create scheduled query A--b", grammar.ShowCreate("A")),
    ],
)
def test_short_statements(text, expected):
    assert is_schedule_statement(text, 0)
    assert statement(text) == expected


@pytest.mark.parametrize(
    ("tail", "mode"),
    [
        ("", BackfillMode.OWED),
        ("ALL", BackfillMode.ALL),
        ("DRY RUN", BackfillMode.DRY_RUN),
        ("ALL DRY RUN", BackfillMode.ALL | BackfillMode.DRY_RUN),
    ],
)
def test_backfill(tail, mode):
    parsed = statement(f"ALTER SCHEDULED QUERY a BACKFILL FROM '2027-01-01' TO '2027-02-01' {tail}")
    assert parsed == grammar.BackfillSchedule("a", "2027-01-01", "2027-02-01", mode)


@pytest.mark.parametrize(
    "text", ["", "SELECT scheduled", "CREATE TABLE scheduled (a int)", "DROP TABLE schedule query"]
)
def test_other_statements_are_not_ours(text):
    assert not is_schedule_statement(text, 0)


def test_create_with_every_clause():
    parsed = statement(" ".join(WHOLE) + " SELECT 1")
    draft = parsed.draft(cluster="default", database=None)
    assert (parsed.or_replace, parsed.if_not_exists) == (True, False)
    assert (draft.name, draft.owner, draft.enabled) == ("Job", "Ann", False)
    assert (draft.definition.after, draft.definition.retry) == (("a", "b"), 2)


def test_create_leaves_the_unsaid_open():
    parsed = statement("CREATE SCHEDULED QUERY IF NOT EXISTS every EVERY DAY AS SELECT 1")
    draft = parsed.draft(cluster="default", database=None)
    assert parsed.if_not_exists
    assert (draft.name, draft.owner, draft.enabled) == ("every", None, None)


@pytest.mark.parametrize("gap", ["\r\n", "\t\u00a0", "/* it's; */", " -- it's;\r\n"])
def test_a_script_as_people_save_it(gap):
    saved = "\ufeff" + gap + gap.join(word.lower() if word.isalpha() else word for word in WHOLE)
    assert statement(saved + " SELECT 1\r\n;") == statement(" ".join(WHOLE) + " SELECT 1")


def test_a_body_is_kept_byte_for_byte():
    body = "/*+ hint */ select  'a;\\'', `b;`\r\n\tFROM t -- it's; $d$\r\nWHERE ‘x’ LIKE 'a%'"
    assert definition(body=f"\n{body} \n; SELECT 2").steps == (Step(text=body),)


def bodies(script, definition_of=None):
    offset, found = 0, []
    while is_schedule_statement(script, offset):
        parsed, offset = parse(script, offset, quoting_of, definition_of)
        if isinstance(parsed, grammar.CreateSchedule):
            found.append(parsed.draft(cluster="default", database=None).definition.steps[0].text)
        else:
            found.append(parsed.apply(definition()).steps[0].text)
    return found


@pytest.mark.parametrize(
    ("options", "body"),
    [
        ("", r"SELECT 'a\';b'"),
        ("cluster = 'reports'", r"SELECT 'a\'"),
        ("dialect = 'duckdb'", r"SELECT 'a\'"),
        ("cluster = 'reports'", "DO $do$ BEGIN PERFORM 1; END $do$"),
        ("cluster = 'reports'", "SELECT $run_id$"),
        ("cluster = 'reports', macros = (n = '1')", "SELECT $n$"),
    ],
)
def test_a_body_ends_by_the_rules_of_its_cluster(options, body):
    script = f"CREATE SCHEDULED QUERY a EVERY DAY WITH ({options}) AS {body};\n" * 2
    assert bodies(script) == [body, body]
    current = definition(f"EVERY DAY WITH ({options})")
    assert bodies(f"ALTER SCHEDULED QUERY a AS {body};" * 2, lambda name: current) == [body, body]


def test_scripts_and_steps():
    assert definition(body=r"SCRIPT 'a;\n\u00e9\101 ''b'''").steps == (Step(text="a;\néA 'b'"),)
    assert definition(body="script from 's3://c/x'").steps == (Step(script_location="s3://c/x"),)
    steps = "STEPS ((text = 'SELECT 1'), (type = 'shell', text = 'ls', arguments = ('a', 'b')))"
    assert definition(body=steps).steps == (
        Step(text="SELECT 1"),
        Step(type=StepType.SHELL, text="ls", arguments=("a", "b")),
    )


def test_a_new_body_keeps_the_dialect_and_the_rest():
    before = definition("EVERY DAY AFTER a WITH (dialect = 'presto', retry = 1)")
    after = altered(before, "DEFINED AS SELECT 2")
    assert after.steps == (Step(text="SELECT 2", dialect=Dialect.PRESTO),)
    assert altered(after, "AS SELECT 1") == before


def test_after_is_replaced_or_cleared():
    before = definition("EVERY DAY AFTER a")
    assert altered(before, "AFTER `none`, b").after == ("none", "b")
    assert altered(before, "AFTER NONE").after == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "CREATE SCHEDULED QUERY a AS SELECT 1",
            "column 26: expected CRON, UNIX CRON or EVERY, but found 'AS'",
        ),
        ("\ufeffCREATE SCHEDULE QUERY a", "column 8: expected OR REPLACE or SCHEDULED QUERY"),
        ("CREATE SCHEDULED QUERY a EVERY DAY SELECT 1", "WITH, DEFINED AS or AS, but found"),
        ("CREATE SCHEDULED QUERY a EVERY DAY AS ; SELECT 1", "the statement to run"),
        ("CREATE SCHEDULED QUERY a EVERY DAY AS -- soon", "the statement to run"),
        ("CREATE SCHEDULED QUERY a EVERY DAY ENABLED EXECUTED AS 'b' AS x", "in this order"),
        ("CREATE SCHEDULED QUERY a EVERY DAY EXECUTED AS bob AS x", "a user's name in quotes"),
        ("CREATE SCHEDULED QUERY a CRON ‘0 0 0 * * ?’ AS x", "curly quote ‘. Type a straight"),
        ("CREATE SCHEDULED QUERY a CRON '0 0 0 * * ? AS x", "a ' that is never closed"),
        ("CREATE SCHEDULED QUERY a EVERY DAY AS SCRIPT '\\ud800'", "surrogate"),
        ("CREATE SCHEDULED QUERY a EVERY DAY AS STEPS ()", "STEPS is empty"),
        ("CREATE OR REPLACE SCHEDULED QUERY IF NOT EXISTS a", "Keep one"),
        ("DROP SCHEDULED QUERY db.a", "column 24: a name with '.' or '-' goes in `backticks`"),
        ("DROP SCHEDULED QUERY my-job", "`backticks`"),
        ("DROP SCHEDULED QUERY 'a'", "`backticks`"),
        ("DROP SCHEDULED QUERY ``", "expected a schedule's name"),
        ("DROP SCHEDULED QUERY a /* oops; SELECT 1", "a /* that is never closed"),
        ("ALTER SCHEDULED QUERY a EVERY DAY ENABLE", "one change at a time"),
        ("ALTER SCHEDULED QUERY a MOVE TO b", "RENAME TO, RESET WATERMARK, SET, DEFINED AS or AS"),
        ("ALTER SCHEDULED QUERY a RENAME TO 'b'", "`backticks`"),
        ("ALTER SCHEDULED QUERY a BACKFILL FROM 'May' TO 'June'", "Cannot read 'May'"),
    ],
)
def test_an_error_says_what_was_expected(text, message):
    assert is_schedule_statement(text, 0)
    assert message in str(refusal(text))


def test_an_error_is_placed_in_the_whole_script():
    script = "SELECT 1;\r\n\r\nALTER SCHEDULED QUERY a\r\n  PAUSE;"
    with pytest.raises(Invalid, match="Syntax error at line 4, column 3: expected CRON, UNIX"):
        parse(script, len("SELECT 1"), quoting_of)


def test_size_and_nesting_are_bounded():
    with pytest.raises(Invalid, match="The limit is 1,048,576"):
        create("EVERY DAY", "x" * limits.STATEMENT_CHARS)
    with pytest.raises(Invalid, match="column 61: expected"):
        create("EVERY DAY WITH (wait_for_files=" + "(" * 100_000)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.sampled_from([WHOLE, ["ALTER", "SCHEDULED", "QUERY", "a", "SET", *WHOLE[25:-2]]]),
    st.integers(0, len(WHOLE)),
    st.integers(0, 2),
    st.lists(
        st.sampled_from([*WHOLE, *grammar.options.OPTIONS, "NULL", "STEPS", "SCRIPT", "9" * 5000])
        | st.text("'\"`\\$;/*-u0 ", max_size=5)
        | st.text(max_size=6).map(repr)
        | st.text(max_size=3),
        max_size=3,
    ),
)
def test_junk_is_refused_or_understood(words, place, dropped, junk):
    script = " ".join([*words[:place], *junk, *words[place + dropped :]])
    script += " SELECT 1" * (words is WHOLE)
    try:
        parsed, end = parse(script, 0, quoting_of)
        if isinstance(parsed, grammar.CreateSchedule):
            assert parsed.draft(cluster="default", database=None).definition.steps
    except Invalid:
        return
    assert script[end : end + 1] in ("", ";")
