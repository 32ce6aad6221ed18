"""One waiting run, as a watcher keeps it between looks: whether it has news, and when it is due."""

from collections.abc import Hashable
from datetime import datetime

from querybeat.model.inputs import InputReport
from querybeat.model.run import Run
from querybeat.scheduler.slots import arrivals
from querybeat.scheduler.slots.looking import Needs, Round
from querybeat.scheduler.slots.pace import Pace
from querybeat.storage import Storage


class Waiter:
    """It holds what follows from the run alone, and no answer: those are in the stored report."""

    def __init__(self, run: Run, data: Storage, pace: Pace, now: datetime) -> None:
        definition = arrivals.definition_of(run)
        self.id = run.id
        self.needs = Needs.of(definition, run.slot, run.owner, run.id, run.created_at)
        self.gives_up_at = arrivals.gives_up_at(run)
        self.full_look_at = now
        self._since = run.waiting_since or now
        self._after, self._window = run.after, run.window
        self._pace = pace
        stores = frozenset(data.store_of(file.path.strip()) for file in definition.wait_for_files)
        self._is_costly = bool(any(stores) or definition.wait_for_tables)
        # Runs that ask the same stores share a thread, so a slow store holds up only its own.
        self.lane: Hashable = (stores, run.cluster if definition.wait_for_tables else None)

    def wanted(self, stored: InputReport | None, now: datetime) -> Needs:
        """What `has_news` will ask about."""
        if stored is None or now >= self.full_look_at:
            return self.needs
        return self.needs.besides(stored.found)

    def has_news(self, looks: Round, stored: InputReport | None, now: datetime) -> bool:
        """What it has found, it looks for again only now and then."""
        if stored is None or now >= self.gives_up_at:
            return True
        if now >= self.full_look_at:
            self.full_look_at = now + self._pace.longest_costly_pause
            return looks.upstreams(self._after, self._window) + looks.data(self.needs) != stored
        seen = looks.data(self.needs.besides(stored.found))
        if self._after and self._lacks_upstream(stored):
            seen = looks.upstreams(self._after, self._window) + seen
        return seen.missing != stored.missing or seen.errors != stored.errors

    def next_look(self, report: InputReport, now: datetime) -> datetime:
        """Once more at the very end."""
        lacks_upstream = bool(self._after) and self._lacks_upstream(report)
        if lacks_upstream and not self.needs.besides(report.found).items:
            due = self._pace.next_safety_look(now)
        elif lacks_upstream or self._is_costly:
            due = self._pace.next_costly_look(now - self._since, now)
        else:
            due = self._pace.next_beat(now)
        return min(due, self.gives_up_at)

    def _lacks_upstream(self, report: InputReport) -> bool:
        return any(map(report.lacks_schedule, self._after))
