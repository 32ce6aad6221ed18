"""Which settings of a load go together, and what names its watermark. Pure."""

from datetime import timedelta

from querybeat.errors import Invalid
from querybeat.model.command import LOAD_FIELDS, LoadMode, Step, Watermark
from querybeat.model.definition import Definition, Job

_PLAIN = Step()


def watermark_name(job: Job, number: int) -> str:
    """A value means nothing for another source, column or table, so those get a new watermark."""
    step = job.steps[number]
    assert step.watermark
    column, table = step.watermark.column.lower(), (step.into or "").strip().lower()
    return f"{column} from {job.source_of(number)} into {table}"


def with_watermarks(job: Job) -> list[int]:
    return [number for number, step in enumerate(job.steps) if step.watermark]


def is_repeatable(step: Step) -> bool:
    """Whether it is a load that doubles no row when it is run again."""
    return step.is_load and (step.mode is not LoadMode.APPEND or step.watermark is not None)


def check_loads(job: Job) -> None:
    for step in job.steps:
        _check_step(step)
    numbers = with_watermarks(job)
    if numbers and not isinstance(job, Definition):
        raise Invalid("Only a schedule can have a watermark. Leave it out.", field="watermark")
    places = [(job.cluster_of(number), watermark_name(job, number)) for number in numbers]
    if len(set(places)) < len(places):
        raise Invalid(
            "Two steps would share one watermark, since they have the same source, column and "
            "table. Make each a schedule of its own.",
            field="watermark",
        )


def _check_step(step: Step) -> None:
    given = [name for name in LOAD_FIELDS if getattr(step, name) != getattr(_PLAIN, name)]
    if given and step.is_process:
        raise Invalid(f"{given[0]} is for SQL, and not for a {step.type} step.", field=given[0])
    if given and not step.is_load:
        raise Invalid(
            f"{given[0]} is for a load. Add into = 'the table', or leave it out.", field=given[0]
        )
    _require_distinct(step.key, "key")
    _require_distinct(tuple(name for name, _ in step.partition), "partition")
    own_key = {name.lower() for name in step.key} - {name.lower() for name, _ in step.partition}
    if step.mode.has_key and not own_key:
        raise Invalid(
            f"mode '{step.mode}' needs the columns that tell a row: key = ('id').", field="key"
        )
    if step.key and not step.mode.has_key:
        raise Invalid("key has no effect without mode = 'merge'. Add that.", field="key")
    if step.watermark:
        _check_watermark(step.watermark, step.mode)


def _check_watermark(watermark: Watermark, mode: LoadMode) -> None:
    if mode is LoadMode.OVERWRITE:
        raise Invalid(
            "With a watermark, mode 'overwrite' would replace all rows by the newest few. "
            "Use 'append' or 'merge'.",
            field="watermark",
        )
    lookback = watermark.lookback
    if lookback is not None and not mode.has_key:
        raise Invalid(
            "lookback reads rows again, so an append would double them. "
            "Add mode = 'merge' and a key.",
            field="watermark",
        )
    amount = lookback.total_seconds() if isinstance(lookback, timedelta) else lookback
    if amount is not None and amount <= 0:
        raise Invalid("lookback must be above zero. Or leave it out.", field="watermark")


def _require_distinct(names: tuple[str, ...], option: str) -> None:
    lowered = [name.lower() for name in names]
    for name in lowered:
        if not name.strip():
            raise Invalid(f"{option} has a column without a name. Name it.", field=option)
        if lowered.count(name) > 1:
            raise Invalid(f"{option} names {name} twice. Keep one.", field=option)
