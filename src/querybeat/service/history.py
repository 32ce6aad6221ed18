"""Searching runs by their command."""

from querybeat.metastore import history
from querybeat.metastore.history import JobTest
from querybeat.metastore.runs import RunFilter
from querybeat.model.run import Run
from querybeat.service import runs
from querybeat.service.caller import Caller


def search(
    caller: Caller, wanted: RunFilter, test: JobTest | None, *, offset: int, limit: int
) -> list[Run]:
    """Those that the caller may read and whose job passes the test, newest first."""
    if test is None:
        return runs.search(caller, wanted, offset=offset, limit=limit)
    wanted = runs.visible(caller, wanted)
    with caller.store.read() as tx:
        return history.matching(tx, wanted, test, offset=offset, limit=limit)
