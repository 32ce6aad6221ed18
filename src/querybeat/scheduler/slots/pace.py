"""When a waiting run next looks at its inputs. Pure.

Looks fall on beats, which are the same for all runs and nodes. So the runs are looked at together,
in one transaction, and share their probes.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

# Off the whole second, at which slots are due.
_FIRST_BEAT = datetime(1970, 1, 1, microsecond=333_333, tzinfo=UTC)
_COSTLY_PAUSES = (3, 6, 12)  # In beats. Each is a multiple of the one before.
_SAFETY_PAUSE = 60


@dataclass(frozen=True, slots=True)
class Pace:
    beat: timedelta

    def next_beat(self, now: datetime) -> datetime:
        return _next(self.beat, now)

    def next_costly_look(self, waited: timedelta, now: datetime) -> datetime:
        """For what takes a request or a query: less often, the longer the run has waited."""
        beats = max((each for each in _COSTLY_PAUSES if self.beat * each <= waited / 20), default=1)
        return _next(self.beat * beats, now)

    def next_safety_look(self, now: datetime) -> datetime:
        """For a run that is woken when there is news, should that ever be missed."""
        return _next(self.beat * _SAFETY_PAUSE, now)

    @property
    def longest_costly_pause(self) -> timedelta:
        return self.beat * _COSTLY_PAUSES[-1]


def _next(period: timedelta, now: datetime) -> datetime:
    return now + period - (now - _FIRST_BEAT) % period
