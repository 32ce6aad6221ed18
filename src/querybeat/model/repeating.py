"""Whether work may be repeated. The worker, the rescuer, a restore and a rerun all ask here."""

from enum import Enum, auto


class Effect(Enum):
    """What is known of the work that a step was to do."""

    NONE = auto()  # It was not sent, or its marker shows that it did not commit.
    FAILED = auto()  # Its engine failed or stopped it, and told of nothing that committed.
    COMMITTED = auto()  # Some or all of it stands.
    UNKNOWN = auto()  # It was sent, and no answer came.


class Repeat(Enum):
    """Who may send the step again."""

    FREELY = auto()  # The scheduler, unasked.
    AS_RETRY = auto()  # The `retry` option, or a rerun.
    WITH_NOTICE = auto()  # Only a rerun, which says what it repeats.
    BY_NAME = auto()  # Only a rerun that asks for lost runs.


def may_repeat(effect: Effect, *, idempotent: bool, covered: bool = False) -> Repeat:
    """`covered` is whether the repeat would meet the step's marker. A rerun has a new one."""
    if effect is Effect.NONE or covered or idempotent:
        return Repeat.FREELY
    if effect is Effect.FAILED:
        return Repeat.AS_RETRY
    if effect is Effect.COMMITTED:
        return Repeat.WITH_NOTICE
    return Repeat.BY_NAME
