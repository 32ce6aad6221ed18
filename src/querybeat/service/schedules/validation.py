"""What makes a name, a job or a definition acceptable anywhere. Pure."""

from datetime import timedelta

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.inputs.resolve import check_inputs
from querybeat.model.command import Step, StepType
from querybeat.model.definition import Definition, Job
from querybeat.model.load_rules import check_loads
from querybeat.model.rendering import check_macros
from querybeat.service.lookup import is_id
from querybeat.timing.durations import format_duration
from querybeat.timing.zones import load_zone

_SECOND = timedelta(seconds=1)
_LONGEST_TIMEOUT = timedelta(seconds=limits.TIMEOUT_SECONDS)
_LONGEST = timedelta(days=limits.DURATION_DAYS)
_MOST_FAILURES = 1000


def check_name(name: str) -> None:
    limits.check(len(name), limits.NAME_CHARS, "characters in the name", field="name")
    if not name.strip():
        raise Invalid("The name is empty. Give the schedule one.", field="name")
    if not name.isprintable():
        raise Invalid("The name has a control character. Remove it.", field="name")
    if is_id(name):
        raise Invalid(f"A name of digits alone is kept for ids. Try 'job_{name}'.", field="name")


def check_job(job: Job) -> None:
    if not job.steps:
        raise Invalid("The command has no step. Give it one.", field="command")
    limits.check(len(job.steps), limits.STEPS, "steps", field="command")
    for step in job.steps:
        _check_step(step)
    check_loads(job)
    load_zone(job.time_zone)
    check_macros(job.macros)
    _within("retry", job.retry, 0, limits.RETRIES)
    _lasts("retry_delay", job.retry_delay, timedelta(0), _LONGEST)
    _lasts("timeout", job.timeout, _SECOND, _LONGEST_TIMEOUT)


def check_definition(definition: Definition) -> None:
    """An interval must have been given its start."""
    check_job(definition)
    definition.timetable.describe()
    check_inputs(definition)
    _check_checks(definition)
    _check_conditions(definition)
    limits.check(len(definition.after), limits.UPSTREAMS, "schedules after AFTER", field="after")
    _within("concurrency", definition.concurrency, 1, limits.CONCURRENCY)
    _within("disable_after_failures", definition.disable_after_failures or 0, 0, _MOST_FAILURES)
    _within("skip_after_failures", definition.skip_after_failures or 0, 0, _MOST_FAILURES)
    _lasts("wait_timeout", definition.wait_timeout, timedelta(0), _LONGEST)
    if definition.deadline is not None:
        _lasts("deadline", definition.deadline, _SECOND, _LONGEST)


def _check_step(step: Step) -> None:
    limits.check(len(step.text), limits.STATEMENT_CHARS, "characters in a command", field="command")
    if step.text.strip() and step.script_location:
        raise Invalid("A step has both text and script_location. Keep one.", field="command")
    if step.type is not StepType.HADOOP and not (step.text.strip() or step.script_location):
        raise Invalid("The command is empty. Give its text or a script_location.", field="command")


def _check_checks(definition: Definition) -> None:
    names = set()
    for field, checks in (("checks", definition.checks), ("warn_checks", definition.warn_checks)):
        limits.check(len(checks), limits.CHECKS, "checks", field=field)
        for check in checks:
            name = check.name
            limits.check(len(name), limits.NAME_CHARS, "characters in a name", field=field)
            if not (name.strip() and name.isprintable()):
                raise Invalid("A check needs a name, without control characters.", field=field)
            if name.casefold() in names:
                raise Invalid(f"Two checks are named '{name}'. Rename one.", field=field)
            names.add(name.casefold())
            _check_text(check.query, field, f"Check '{name}' is empty. Write a query for bad rows.")


def _check_conditions(definition: Definition) -> None:
    if definition.run_if is not None:
        _check_text(definition.run_if, "run_if", "run_if is empty. Write a query, or DEFAULT.")
    limits.check(len(definition.when_changed), limits.CHECKS, "tables", field="when_changed")
    for table in definition.when_changed:
        _check_text(table, "when_changed", "when_changed has an empty name. Write 'db.table'.")


def _check_text(text: str, field: str, if_empty: str) -> None:
    limits.check(len(text), limits.STATEMENT_CHARS, f"characters in {field}", field=field)
    if not text.strip():
        raise Invalid(if_empty, field=field)


def _within(field: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise Invalid(f"{field} must be from {least} to {most:,}, not {value}.", field=field)


def _lasts(field: str, value: timedelta, least: timedelta, most: timedelta) -> None:
    if not least <= value <= most:
        bounds = f"from {format_duration(least)} to {format_duration(most)}"
        raise Invalid(f"{field} must be {bounds}.", field=field)
