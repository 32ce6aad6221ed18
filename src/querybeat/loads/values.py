"""The values of a watermark's column: which come later, and what lies a lookback before. Pure."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from querybeat.engines.loading.types import TIMES, Kind, TypedColumn
from querybeat.errors import Invalid
from querybeat.timing.zones import parse_as_written, resolve_instant

_EXACT_NUMBERS = (Kind.INTEGER, Kind.DECIMAL)
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)")
_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+(Z|[+-][\d:]+)?)?")
_NANOSECONDS = re.compile(r"\.\d{6}(\d+)")


def require_ordered(column: TypedColumn, lookback: int | timedelta | None) -> None:
    kind, subject = column.type.kind, f"watermark: {column.name} is {column.type.name}"
    if kind not in (*_EXACT_NUMBERS, *TIMES, Kind.TEXT):
        raise Invalid(
            f"{subject}, which has no exact order. Use a column of integers, decimals, dates, "
            "timestamps or text.",
            field="watermark",
        )
    if lookback is not None and isinstance(lookback, int) != (kind in _EXACT_NUMBERS):
        example = "1000" if kind in _EXACT_NUMBERS else "'10 minutes'"
        raise Invalid(f"{subject}, so write its lookback like {example}.", field="watermark")


def as_typed(text: str, column: TypedColumn, zone: str) -> str:
    """What a user typed, spelled as a spool would. A time without an offset is in `zone`."""
    kind, text = column.type.kind, text if column.type.kind is Kind.TEXT else text.strip()
    if kind is Kind.INSTANT:
        written = _time(text) or parse_as_written(text, field="watermark")
        return resolve_instant(written, zone).isoformat(" ")
    rank = rank_of(text, column)
    if kind is Kind.INTEGER and not re.fullmatch(r"-?\d+", text):
        raise _no_value(text, column)
    if kind in TIMES:
        assert isinstance(rank, tuple)
        return rank[0].date().isoformat() if kind is Kind.DATE else rank[0].isoformat(" ")
    return text


def rank_of(text: str, column: TypedColumn) -> Decimal | str | tuple[datetime, str]:
    """Of one column, these compare as the values do."""
    kind = column.type.kind
    if kind is Kind.TEXT:
        return text
    if kind in _EXACT_NUMBERS and _NUMBER.fullmatch(text):
        return Decimal(text)
    if kind in TIMES and (time := _time(text)):
        finer = _NANOSECONDS.search(text)
        return _in_utc(time), finer[1].rstrip("0") if finer else ""
    raise _no_value(text, column)


def is_later(text: str | None, than: str | None, column: TypedColumn) -> bool:
    """None comes before all."""
    if text is None or than is None:
        return text is not None
    return rank_of(text, column) > rank_of(than, column)  # type: ignore[operator]


def is_after(text: str, column: TypedColumn, instant: datetime) -> bool:
    time = _time(text) if column.type.kind not in _EXACT_NUMBERS else None
    return time is not None and _in_utc(time) > _in_utc(instant)


def less(text: str, amount: int | timedelta, column: TypedColumn) -> str:
    if isinstance(amount, int):
        whole, point, fraction = text.partition(".")
        # Rounding down rereads a little more, and keeps every digit of a wide number.
        return str(int(whole.rstrip("-") or 0) - amount - bool(point and fraction.strip("0")))
    time = _time(text)
    if time is None:
        raise Invalid(
            f"watermark: lookback needs times, and {column.name} has the text '{text[:60]}'. "
            "Convert it in the query, or remove lookback.",
            field="watermark",
        )
    earlier = time - amount if time.year > 1 else time
    if len(text) == len("2027-01-31"):
        return earlier.date().isoformat()
    return earlier.isoformat(text[10])


def _time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _TIME.fullmatch(text) else None
    except ValueError:
        return None


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def _no_value(text: str, column: TypedColumn) -> Invalid:
    return Invalid(
        f"'{text[:60]}' cannot be a watermark for {column.name} ({column.type.name}). If a row "
        "has it, leave that row out in the query. If not, give another with RESET WATERMARK TO.",
        field="watermark",
    )
