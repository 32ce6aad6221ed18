"""`${var:NAME}` in the files of plan, apply and try."""

import pytest

from querybeat.doors.cli.variables import values_of
from querybeat.doors.sql import declarations
from querybeat.errors import Invalid
from tests.support.operations import post

HEAD = "CREATE SCHEDULED QUERY s EVERY DAY"
AWKWARD = 'O\'Brien; "x" -- \\ /* `y` ${var:other}'


def read(rig, sql, **values):
    return [each.draft for each in declarations.read(rig.caller(), [("a.sql", sql)], values)]


def text_of(rig, sql, **values):
    return read(rig, sql, **values)[0].definition.steps[0].text


def test_a_variable_may_stand_in_any_clause(shared_rig):
    sql = """CREATE SCHEDULED QUERY ${var:env}_sales CRON '${var:cron}' ${var:state}
        WITH (database = '${var:env}', retry = ${var:retry}, macros = (m = "'${var:env}'"))
        AS SELECT * FROM ${var:env}.t WHERE r IN (${var:regions}) AND x = '${hivevar:x}'"""
    written = """CREATE SCHEDULED QUERY dev_sales CRON '0 */5 * ? * 6#3' DISABLED
        WITH (database = 'dev', retry = 2, macros = (m = "'dev'"))
        AS SELECT * FROM dev.t WHERE r IN ('eu', 'a;b') AND x = '${hivevar:x}'"""
    values = {"env": "dev", "cron": "0 */5 * ? * 6#3", "state": "DISABLED", "retry": "2"}
    assert read(shared_rig, sql, **values, regions="'eu', 'a;b'") == read(shared_rig, written)


@pytest.mark.parametrize(
    "body",
    [
        "AS SELECT '${var:v}'",
        'AS SELECT "${var:v}"',
        "AS SCRIPT $$SELECT '${var:v}'$$",
        "AS SCRIPT 'SELECT \\'${var:v}\\''",
        "WITH (dialect = 'duckdb') AS SELECT '${var:v}'",
        "WITH (dialect = 'duckdb') AS SELECT $$${var:v}$$",
        "AS STEPS ((text = $$SELECT '${var:v}'$$, dialect = 'duckdb'))",
    ],
)
def test_in_a_string_the_engine_reads_the_value_back(shared_rig, body):
    step = read(shared_rig, f"{HEAD} {body}", v=AWKWARD)[0].definition.steps[0]
    assert post(shared_rig, "sql", sql=step.text, dialect=step.dialect)["rows"] == [[AWKWARD]]


def test_checks_conditions_and_arguments_keep_the_value_too(shared_rig):
    sql = f"""{HEAD} WITH (run_if = "SELECT '${{var:v}}'", checks = (c = $$SELECT '${{var:v}}'$$))
        AS STEPS ((type = 'shell', text = 'echo "$1"', arguments = ('${{var:v}}')), (text = '1'))"""
    definition = read(shared_rig, sql, v=AWKWARD)[0].definition
    assert definition.steps[0].arguments == (AWKWARD,)
    for query in (definition.run_if, definition.checks[0].query):
        assert shared_rig.rows(query) == [(AWKWARD,)]


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("AS SELECT ${var:v}", "1; DROP TABLE t"),
        ("AS SELECT ${var:v} FROM t", "1 --"),
        ("AS SELECT ${var:v}", "O'Brien"),
        ("WITH (retry = ${var:v}) AS SELECT 1", "1) AS SELECT 1; --"),
        ("AS STEPS ((type = 'shell', text = 'echo ${var:v}'))", "a; b"),
        ("AS SELECT /*+ ${var:v} */ 1", "x */ 2, /"),
        (r"AS SELECT 'C:\${var:v}'", "'x"),
        ("AS SCRIPT FROM $$${var:v}$$", "a$$b"),
    ],
)
def test_a_value_never_leaves_its_place(shared_rig, body, value):
    with pytest.raises(Invalid, match=r"a\.sql, line 2: \$\{var:v\} stands"):
        read(shared_rig, f"{HEAD}\n{body}", v=value)


def test_a_negative_number_starts_no_comment(shared_rig):
    assert shared_rig.rows(text_of(shared_rig, f"{HEAD} AS SELECT 1-${{var:n}}", n="-5")) == [(6,)]


def test_a_comment_stays_as_it_is_and_a_hint_is_filled_in(shared_rig):
    sql = f"-- ${{var:a}}\n{HEAD} /* ${{var:b}} */ AS SELECT /*+ H(${{var:t}}) */ 1 -- ${{var:t}}"
    assert text_of(shared_rig, sql, t="x") == "SELECT /*+ H(x) */ 1 -- ${var:t}"


def test_every_unset_variable_is_named_at_once(shared_rig):
    files = [
        ("a.sql", f"{HEAD} AS\nSELECT ${{var:regoin}};\n{HEAD} AS SCRIPT $$\n\n'${{var:b}}'$$"),
        ("b.sql", f"{HEAD} WITH (retry = ${{var:c}})\nAS SELECT ${{var:d}} -- ${{var:e}}"),
    ]
    with pytest.raises(Invalid) as refused:
        declarations.read(shared_rig.caller(), files, {"region": "eu"})
    lines = str(refused.value).splitlines()
    assert [line.split(" is not set")[0] for line in lines[:-1]] == [
        "a.sql, line 2: ${var:regoin}",
        "a.sql, line 5: ${var:b}",
        "b.sql, line 1: ${var:c}",
        "b.sql, line 2: ${var:d}",
    ]
    assert "--var regoin=VALUE" in lines[0]
    assert "Did you mean 'region'?" in lines[0]
    assert "If it is text and no variable, write ${var::b}." in lines[1]


@pytest.mark.parametrize(
    ("written", "problem"), [("${var:größe}", "is not set"), ("${var:v:-eu}", "have a default")]
)
def test_what_is_meant_as_a_variable_never_passes_as_text(shared_rig, written, problem):
    with pytest.raises(Invalid, match=problem):
        read(shared_rig, f"{HEAD} AS SELECT '{written}'", v="us")


def test_an_export_plans_as_unchanged_whatever_looks_like_a_variable(rig):
    text = "SELECT '${var:a}', '${var::b}', '${var:0:3}' -- ${var:c}\n, '${var:e:-1}'"
    rig.sql(f"{HEAD} WITH (checks = (c = $$SELECT '${{var:d}}'$$)) AS {text}")
    exported = rig.api.get("definitions").json()["sql"]
    assert "'${var::a}', '${var:::b}', '${var:0:3}'" in exported
    made = post(rig, "definitions/plan", files=[{"sql": exported}], variables={"a": "1"})
    assert (made["changes"], made["unchanged"]) == ([], ["s"])


def test_a_file_of_values_is_read_as_people_save_it(tmp_path):
    first, second = tmp_path / "all.env", tmp_path / "prod.env"
    first.write_bytes(
        '\ufeff# All\r\n\r\nexport db = "a #1" \r\nwho=Zoë O\'N # me\r\nn=1\r\nx=\r\n'.encode()
    )
    second.write_text("n=2\nurl=a=b#c\nm=1")
    assert values_of(["m=3 "], [first, second], ["${var:m}"]) == {
        **{"db": "a #1", "who": "Zoë O'N", "x": ""},
        **{"n": "2", "url": "a=b#c", "m": "3 "},
    }


@pytest.mark.parametrize("last", ["db: prod", "db", "db='open", "a=2"])
def test_a_line_that_is_not_understood_is_refused(tmp_path, last):
    (tmp_path / "v").write_text(f"a=1\n\n{last}\n")
    with pytest.raises(Invalid, match="v, line 3: "):
        values_of([], [tmp_path / "v"], [])
