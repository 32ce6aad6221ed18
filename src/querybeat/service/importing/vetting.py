"""Makes sure that `plan` takes an import as it is, by leaving out what it would refuse."""

from datetime import datetime

from querybeat.importing.entry import Entry, Import, give_names
from querybeat.metastore import schedules
from querybeat.model.definition import Draft
from querybeat.service.caller import Caller
from querybeat.service.schedules.proposing import propose_declared
from querybeat.timing.zones import format_utc


def vet(caller: Caller, imported: Import, prefix: str) -> Import:
    give_names(imported.entries, prefix)
    for entry in imported.translated:
        with entry.left_out_if_refused():
            _propose(caller, entry)
    return imported


def _propose(caller: Caller, entry: Entry) -> None:
    assert entry.definition
    draft = Draft(name=entry.name, definition=entry.definition, owner=entry.owner, enabled=False)
    propose_declared(caller, draft, None)


def names_in_use(caller: Caller, imported: Import) -> list[str]:
    """`apply` would replace these schedules, and pause them."""
    with caller.store.read() as tx:
        names = (entry.name for entry in imported.translated)
        return [name for name in names if schedules.named(tx, caller.namespace, name)]


def give_owner(caller: Caller, entry: Entry, user: str, cluster: str, login: str | None) -> None:
    """`user` ran it at its source. `login` is the cluster's account, if it is known."""
    known = caller.node.access.directory().users.find(user)
    entry.owner = known.name if known else None
    runs_as_owner = caller.node.config.clusters[cluster].run_as_owner
    if (known and runs_as_owner) or (user == login and not runs_as_owner):
        return
    steps = [] if known else [f"add the user '{user}'"]
    if not runs_as_owner:
        steps.append(f"set run_as_owner on cluster '{cluster}'")
    instead = "whoever applies this" if runs_as_owner else "the cluster's own account"
    entry.notes.append(
        f"It ran as '{user}'. Here it has the rights of {instead}, which may be more. "
        f"To keep its own, {' and '.join(steps)}, then import again."
    )


def compare_next_time(entry: Entry, theirs: datetime, advice: str) -> None:
    """The source's own next time is the proof that its trigger and zone were read rightly."""
    if entry.definition and entry.definition.timetable.unbounded().first_from(theirs) != theirs:
        entry.notes.append(
            f"Its next time at the source, {format_utc(theirs)}, is no slot here. {advice}"
        )
