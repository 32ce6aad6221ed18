"""A cron's firings in a zone, by the clock-change rule.

A cron at fixed times fires once for each match: at the end of a gap, and on a repeat's first pass.
Any other fires whenever the wall clock matches, so it keeps its real spacing.
"""

from functools import lru_cache
from zoneinfo import ZoneInfo

from querybeat.timing.pattern import Pattern
from querybeat.timing.trigger import Cron
from querybeat.timing.wallclock import DAY, Span, span_at, spans


class CronFirings:
    """Works one span at a time, since within a span wall time is real time plus a constant."""

    def __init__(self, pattern: Pattern, zone: ZoneInfo) -> None:
        self.pattern = pattern
        self._zone = zone
        self._keeps_spacing = not pattern.at_fixed_times

    def first_from(self, instant: int) -> int | None:
        return _first_from(self, instant)

    def last_until(self, instant: int) -> int | None:
        return _last_until(self, instant)

    def count(self, first: int, last: int) -> int:
        total = 0
        for span in spans(first, last, self._zone):
            low, high = max(first, span.start), min(last, span.end - 1) + span.offset
            if self._ends_gap(low, span):
                total += self.pattern.count(self._lowest_wall(low, span), low + span.offset) > 0
                low += 1
            total += self.pattern.count(self._lowest_wall(low, span), high)
        return total

    def _ends_gap(self, instant: int, span: Span) -> bool:
        """Whether this instant also fires for the wall times that were skipped."""
        return not self._keeps_spacing and span.jump > 0 and instant == span.changed_at

    def _lowest_wall(self, instant: int, span: Span) -> int:
        """The lowest wall time that can still fire in the span, from this instant on."""
        if self._ends_gap(instant, span):
            return instant + span.offset - span.jump
        if not self._keeps_spacing and span.jump < 0:
            return max(instant, span.changed_at - span.jump) + span.offset
        return instant + span.offset

    def search_forward(self, instant: int) -> int | None:
        while True:
            span = span_at(instant, self._zone)
            wall = self.pattern.first_from(self._lowest_wall(instant, span))
            if wall is not None and wall - span.offset < span.end:
                return max(instant, wall - span.offset)
            # No zone is a day from UTC, so spans further than that from a match can be skipped.
            wall = self.pattern.first_from(span.end - DAY)
            if wall is None:
                return None
            instant = max(span.end, wall - DAY)

    def search_back(self, instant: int) -> int | None:
        while True:
            span = span_at(instant, self._zone)
            wall = self.pattern.last_until(instant + span.offset)
            if wall is not None and wall >= self._lowest_wall(span.start, span):
                return max(span.start, wall - span.offset)
            wall = self.pattern.last_until(span.start + DAY)
            if wall is None:
                return None
            instant = min(span.start - 1, wall + DAY)


# Schedules that share a cron and a zone come due together, and ask the same questions.
_first_from = lru_cache(maxsize=16_384)(CronFirings.search_forward)
_last_until = lru_cache(maxsize=16_384)(CronFirings.search_back)


@lru_cache(maxsize=16_384)
def cron_firings(cron: Cron, zone: ZoneInfo) -> CronFirings:
    return CronFirings(cron.pattern, zone)
