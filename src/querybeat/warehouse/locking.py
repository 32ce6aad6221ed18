"""Which locks a transaction takes. Nobody holds up a table that they may not change."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from querybeat.errors import Denied
from querybeat.model.identity import Identity
from querybeat.warehouse.catalog import Catalog, Entry, Name, Privilege
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.rights import Rights
from querybeat.warehouse.script import Script, Step
from querybeat.warehouse.statements.views import CreateView
from querybeat.warehouse.warehouse import Warehouse
from querybeat.warehouse.work import Work

_CHANGING = (Privilege.INSERT, Privilege.UPDATE, Privilege.DELETE, Privilege.ALTER, Privilege.DROP)


class Outdated(Exception):
    """The catalog has changed under the locks' plan, so the transaction starts again."""


class LockPlan:
    """Made before the snapshot.

    A step that its user seems to have no right to runs `unlocked`: it will be refused, or do
    nothing. If it comes to an effect after all, the next plan is made `in_full`.
    """

    def __init__(
        self, warehouse: Warehouse, identity: Identity, steps: Script, *, in_full: bool
    ) -> None:
        self._warehouse = warehouse
        self._identity = identity
        self._catalog = warehouse.catalog
        self._rights = Rights(identity, self._catalog)
        self._partial: list[tuple[Step, list[Claim]]] = []  # Those that lock only partitions.
        self._stamps: dict[Name, str] = {}  # Of the sources that a new view's user may only read.
        self.claims: list[Claim] = []
        self.unlocked: list[Step] = []
        for step in steps:
            self._add(step, in_full or identity.is_admin)

    @property
    def writes(self) -> bool:
        return bool(self.claims or self.unlocked)

    @property
    def watched(self) -> list[Claim]:
        return [Claim(name) for name in self._stamps]

    def confirm(self, snapshot: Catalog) -> None:
        """Whether partitions are apart depends on their table's definition."""
        for step, claims in self._partial:
            shared = Catalog(snapshot.databases, snapshot.tables)  # Without temporary tables.
            if list(step.statement.claims(shared, step.database)) != claims:
                raise Outdated

    @contextmanager
    def sources_at_rest(self, work: Work) -> Iterator[None]:
        """Around the commit. A writer that began before a view existed would not mark it stale."""
        if not self._stamps:
            yield
            return
        locks, user = self._warehouse.locks, self._identity.user
        with ExitStack() as held:
            with work.execution.stoppable(locks.wake):
                held.enter_context(locks.holding_once_idle(self.watched, work.execution, user=user))
            work.execution.check_lease()
            now = self._warehouse.catalog
            for name, stamp in self._stamps.items():
                if now.find(name) is not self._catalog.find(name):
                    raise Outdated
                if self._stamp(name) != stamp:
                    for view in work.catalog.views_on(name):
                        if view.id in work.written:
                            work.outdate(view)
            yield

    def _add(self, step: Step, in_full: bool) -> None:
        statement = step.statement
        claims = list(statement.claims(self._catalog, step.database))
        foreign = [] if in_full else [claim for claim in claims if not self._may_take(claim)]
        if isinstance(statement, CreateView):
            own = statement.name.within(step.database)
            for claim in list(foreign):
                if isinstance(claim.key, Name) and claim.key != own:
                    self._stamps[claim.key] = self._stamp(claim.key)
                    foreign.remove(claim)
                    claims.remove(claim)
        if foreign:
            self.unlocked.append(step)
            return
        self.claims += claims
        if any(claim.region for claim in claims):
            self._partial.append((step, claims))

    def _stamp(self, name: Name) -> str:
        return self._warehouse.writes.stamp(self._catalog.table(name).id)

    def _may_take(self, claim: Claim) -> bool:
        entry: Entry | None = None
        match claim.key:
            case Name(database, ""):
                entry = self._catalog.databases.get(database)
            case Name():
                entry = self._catalog.find(claim.key)
            case (str(database),) if claim.exclusive and database in self._catalog.databases:
                return self._may(Privilege.DROP, self._catalog.database(database))
            case ():
                return not claim.exclusive
        return entry is None or any(self._may(privilege, entry) for privilege in _CHANGING)

    def _may(self, privilege: Privilege, entry: Entry) -> bool:
        with suppress(Denied):
            self._rights.require(privilege, entry)
            return True
        return False
