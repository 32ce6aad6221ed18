"""One round of looks at what runs wait for: their files, partitions and upstreams."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from querybeat.errors import QuerybeatError, Unavailable
from querybeat.inputs.probes import Prober
from querybeat.inputs.resolve import Awaited, awaited
from querybeat.model import rendering
from querybeat.model.definition import Definition
from querybeat.model.identity import Identity
from querybeat.model.inputs import InputReport
from querybeat.model.slot import Slot, Window
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.slots import upstream

_NOTHING = InputReport()


@dataclass(frozen=True, slots=True)
class Needs:
    """The files and partitions of one slot, and as whom and where they are looked for."""

    owner: str
    cluster: str
    items: Sequence[Awaited] = ()
    error: str | None = None  # Why they cannot be spelled out.

    @classmethod
    def of(
        cls, definition: Definition, slot: Slot, owner: str, run_id: int, made_at: datetime
    ) -> "Needs":
        """Their macros may read `run_id` and `made_at`."""
        if not (definition.wait_for_files or definition.wait_for_tables):
            return cls(owner, definition.cluster)
        try:
            values = rendering.macro_values(definition, slot, run_id, made_at)
            return cls(owner, definition.cluster, awaited(definition, slot, values))
        except QuerybeatError as error:
            return cls(owner, definition.cluster, error=str(error))

    def besides(self, found: Sequence[str]) -> "Needs":
        if not found:
            return self
        labels = set(found)
        return replace(self, items=[item for item in self.items if item.label not in labels])


class Round:
    """For one thread. It asks nothing twice, so make a new one for each round."""

    def __init__(self, context: NodeContext, expected: Iterable[Needs]) -> None:
        self.began_at = context.store.now()
        self._context = context
        self._prober = Prober(context.data, context.engine, context.engines.values())
        self._identities: dict[str, Identity] = {}
        self._upstreams: dict[tuple[tuple[str, ...], Window], InputReport] = {}
        for needs in expected:
            self._prober.expect(needs.items, cluster=needs.cluster, user=needs.owner)

    def data(self, needs: Needs) -> InputReport:
        if not needs.items:
            return InputReport(errors=(needs.error,)) if needs.error else _NOTHING
        try:
            identity = self._identity(needs.owner)
        except Unavailable:
            raise
        except QuerybeatError as error:
            return InputReport(errors=(str(error),))
        return self._prober.look(needs.items, cluster=needs.cluster, identity=identity)

    def upstreams(self, names: tuple[str, ...], window: Window) -> InputReport:
        if not names:
            return _NOTHING
        if (names, window) not in self._upstreams:
            with self._context.store.read() as tx:
                report, _ = upstream.look(tx, self._context.namespace, names, window)
            self._upstreams[names, window] = report
        return self._upstreams[names, window]

    def _identity(self, user: str) -> Identity:
        if user not in self._identities:
            self._identities[user] = self._context.access.principal(user).identity
        return self._identities[user]


def look_ahead(context: NodeContext, definition: Definition, slot: Slot, owner: str) -> InputReport:
    """At all that a run of this slot would wait for, if it were made now."""
    needs = Needs.of(definition, slot, owner, 0, context.store.now())
    looks = Round(context, [needs])
    return looks.upstreams(definition.after, definition.window_of(slot)) + looks.data(needs)
