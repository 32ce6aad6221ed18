"""The macros that every job has: their names, their values, and how much of a slot each reads."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from querybeat.model.slot import SlotUse, Window

_WINDOW_ENDS = ("window_start", "window_end")
_TIMES = ("nominal_time", *_WINDOW_ENDS)
_FORMS = ("", "_utc", "_iso")

WINDOW_DATE = "window_date"
USES = {
    **{f"nominal_time{form}": SlotUse.TIME for form in _FORMS},
    **{f"{end}{form}": SlotUse.WINDOW for end in _WINDOW_ENDS for form in _FORMS},
    WINDOW_DATE: SlotUse.WINDOW,
    "run_id": SlotUse.NONE,
    # The evaluator gives these two their values.
    "Qubole_nominal_time": SlotUse.TIME,
    "Qubole_nominal_time_iso": SlotUse.TIME,
}
NAMES = frozenset(USES)
# A *bare* time does not say which zone it is in.
BARE_IN_OWN_ZONE = frozenset(_TIMES)
BARE_IN_UTC = frozenset(f"{name}_utc" for name in _TIMES)
BARE = BARE_IN_OWN_ZONE | BARE_IN_UTC


def values(nominal_time: datetime, window: Window, zone: ZoneInfo, run_id: int) -> dict[str, str]:
    texts = {"run_id": str(run_id), WINDOW_DATE: window.start.astimezone(zone).date().isoformat()}
    for name, instant in zip(_TIMES, (nominal_time, window.start, window.end), strict=True):
        local = instant.astimezone(zone)
        texts[name] = bare(local)
        texts[f"{name}_utc"] = bare(instant.astimezone(UTC))
        texts[f"{name}_iso"] = local.isoformat("T", "seconds")
    return texts


def bare(time: datetime) -> str:
    return time.replace(tzinfo=None).isoformat(" ", "seconds")


def with_offset(bare_name: str) -> str:
    """The macro that gives the same time with its zone's offset."""
    return f"{bare_name.removesuffix('_utc')}_iso"
