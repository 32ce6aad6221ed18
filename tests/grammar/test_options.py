"""WITH (...) and SET (...)."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta

import pytest

from querybeat.errors import Invalid
from querybeat.model.command import Dialect, Step
from querybeat.model.definition import CatchUp, Macro, Notification
from querybeat.model.inputs import FileInput, PartitionColumn, TableInput
from querybeat.model.result import FileFormat
from querybeat.timing.trigger import Interval, Unit
from tests.support.grammar import altered, create, definition, refusal

EXAMPLES = [
    ("cluster = 'reports'", {"cluster": "reports"}),
    ("database = 'sales'", {"database": "sales"}),
    ("dialect = 'Spark'", {"steps": (Step(text="SELECT 1", dialect=Dialect.SPARK),)}),
    ("time_zone = 'Asia/Kolkata'", {"time_zone": "Asia/Kolkata"}),
    ("catch_up = 'none'", {"catch_up": CatchUp.NONE}),
    ("catch_up = ALL", {"catch_up": CatchUp.ALL}),
    ("'concurrency' = '4'", {"concurrency": 4}),
    ("retry = 2,", {"retry": 2}),
    ("retry_delay = '90 seconds'", {"retry_delay": timedelta(seconds=90)}),
    ("timeout = '2 hours'", {"timeout": timedelta(hours=2)}),
    ("wait_timeout = '1 hour'", {"wait_timeout": timedelta(hours=1)}),
    ("deadline = '5 hours'", {"deadline": timedelta(hours=5)}),
    ("idempotent = TRUE", {"idempotent": True}),
    ("disable_after_failures = 0", {"disable_after_failures": 0}),
    ("skip_after_failures = 3", {"skip_after_failures": 3}),
    ("""macros = (B = "f('x')", a = 'B')""", {"macros": (Macro("B", "f('x')"), Macro("a", "B"))}),
    ("notify = ('ops', 'bi')", {"notification": Notification(channels=("ops", "bi"))}),
    ("notify = 'ops'", {"notification": Notification(channels=("ops",))}),
    ("notify_on = ('success')", {"notification": Notification(on_failure=False, on_success=True)}),
    ("notify_on = ('rows')", {"notification": Notification(on_failure=False, on_rows=True)}),
    ("attach = 'xlsx'", {"notification": Notification(attach=FileFormat.XLSX)}),
    ("digest_at = '04:30'", {"notification": Notification(digest_at=time(4, 30))}),
    ("wait_for_files = (path = '/a')", {"wait_for_files": (FileInput(path="/a"),)}),
    (
        "wait_for_files = ((path = '/a', done_flag = '_DONE', window_start = -2), (path = '/b'))",
        {
            "wait_for_files": (
                FileInput(path="/a", done_flag="_DONE", window_start=-2),
                FileInput(path="/b"),
            )
        },
    ),
    (
        """wait_for_tables = ((schema = 's', name = 't', columns = (dt = '%F', src = ('a', 'b')),
            window_end = 1, interval = '2 days', initial_instance = '2027-01-01 05:30',
            time_zone = 'Asia/Kolkata'))""",
        {
            "wait_for_tables": (
                TableInput(
                    schema="s",
                    name="t",
                    columns=(PartitionColumn("dt", ("%F",)), PartitionColumn("src", ("a", "b"))),
                    window_end=1,
                    interval=Interval(2, Unit.DAY),
                    initial_instance=datetime(2027, 1, 1, tzinfo=UTC),
                    time_zone="Asia/Kolkata",
                ),
            )
        },
    ),
]


@pytest.mark.parametrize(("setting", "fields"), EXAMPLES)
def test_an_option_is_given_set_and_reset(setting, fields):
    plain = definition()
    expected = replace(plain, **fields)
    assert definition(f"EVERY HOUR WITH ({setting})") == expected
    assert altered(plain, f"SET ({setting})") == expected
    for reset in ("DEFAULT", "null"):
        assert altered(expected, f"SET ({setting.split()[0]} = {reset})") == plain


def test_set_leaves_the_other_options_alone():
    before = definition("EVERY HOUR WITH (notify = 'ops', retry = 1)")
    after = altered(before, "SET (digest_at = '04:30')")
    assert after == definition("EVERY HOUR WITH (notify = 'ops', retry = 1, digest_at = '04:30')")


@pytest.mark.parametrize(
    ("options", "place"),
    [
        ("", ("lake", "sales")),
        ("cluster = 'lake'", ("lake", "sales")),
        ("cluster = 'reports'", ("reports", None)),
        ("cluster = 'reports', database = 'bi'", ("reports", "bi")),
        ("database = NULL", ("lake", None)),
    ],
)
def test_the_current_database_stays_with_the_current_cluster(options, place):
    made = create(f"EVERY HOUR WITH ({options})").draft(cluster="lake", database="sales").definition
    assert (made.cluster, made.database) == place


@pytest.mark.parametrize(
    ("body", "catch_up"),
    [
        ("SELECT '$window_start$'", CatchUp.ALL),
        ("SELECT '$window_end_utc$'", CatchUp.ALL),
        ("STEPS ((type = 'shell', text = 'x', arguments = '$window_end$'))", CatchUp.ALL),
        ("SELECT '$nominal_time$', window_start", CatchUp.LATEST),
    ],
)
def test_a_command_that_reads_its_window_catches_up_on_all(body, catch_up):
    assert definition(body=body).catch_up is catch_up
    explicit = definition("EVERY HOUR WITH (catch_up = 'none')", body)
    assert explicit.catch_up is CatchUp.NONE
    assert altered(explicit, "SET (catch_up = DEFAULT)").catch_up is catch_up


@pytest.mark.parametrize(
    ("setting", "field", "message"),
    [
        ("timezone = 'UTC'", "timezone", "Unknown option 'timezone'. Did you mean 'time_zone'?"),
        ("retry = 1, RETRY = 2", "retry", "'retry' is given twice"),
        ("retry = 'often'", "retry", "a whole number for retry"),
        ("retry = 1.5", "retry", "a whole number for retry"),
        ("timeout = 60", "timeout", "such as '2 hours'"),
        ("timeout = '60'", "timeout", "with its unit"),
        ("time_zone = 'Asia/Kolkatta'", "time_zone", "Did you mean 'Asia/Kolkata'?"),
        ("catch_up = 'some'", "catch_up", "'all', 'latest' or 'none' for catch_up"),
        ("idempotent = 1", "idempotent", "true or false for idempotent"),
        ("digest_at = '25:00'", "digest_at", "'04:30'"),
        ("macros = 'x'", "macros", "expected '('"),
        ("wait_for_files = ((pth = '/a'))", "wait_for_files", "Did you mean 'path'?"),
        ("wait_for_files = ((done_flag = 'x'))", "wait_for_files", "needs its path"),
        ("wait_for_tables = ((interval = 'daily'))", "wait_for_tables", "'1 day'"),
        ("retry = 1 concurrency = 2", None, "expected ',' or ')'"),
        ("", None, "SET is empty"),
    ],
)
def test_a_bad_option_names_its_field_and_a_fix(setting, field, message):
    error = refusal(f"ALTER SCHEDULED QUERY job SET ({setting})")
    assert error.field == field
    assert message in str(error)


def test_a_dialect_that_would_have_no_effect_is_refused():
    shell = "STEPS ((type = 'shell', text = 'ls'))"
    with pytest.raises(Invalid, match="no SQL step"):
        altered(definition(body=shell), "SET (dialect = 'duckdb')")
    with pytest.raises(Invalid, match="each step has its own dialect"):
        create("EVERY HOUR WITH (dialect = 'duckdb')", shell)
