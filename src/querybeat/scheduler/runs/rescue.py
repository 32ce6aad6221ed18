"""Takes over the runs of a node that went silent."""

import logging
import threading
from collections.abc import Iterable
from datetime import datetime

from querybeat.errors import QuerybeatError
from querybeat.metastore import Transaction, leases
from querybeat.model.run import Ending, Run, RunState
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import settler, verdict

log = logging.getLogger(__name__)


def rescue(tx: Transaction, context: NodeContext, now: datetime) -> list[Ending]:
    """Our own runs are left alone: a lease that nobody took from us can still be renewed."""
    silent = [run for run in leases.expired(tx, context.namespace, now) if run.node != context.node]
    return settler.settle(tx, context.config, [_verdict(run) for run in silent], now)


def _verdict(run: Run) -> Ending:
    why = f"Its node, {run.node}, stopped reporting."
    if run.covered or run.job.idempotent:
        run.in_doubt = run.covered
        return verdict.interrupted(run, why, rescue=True)
    error = f"{why} The outcome is unknown: check whether it took effect before you rerun it."
    return Ending(run=run, state=RunState.LOST, error=error, rescue=True)


def cancel_orphans(context: NodeContext, rescued: Iterable[Ending]) -> None:
    """Stop what the dead node left running. On a thread, since an engine may be slow to answer."""
    orphans = [ending.run for ending in rescued if ending.run.query_id]
    if orphans:
        threading.Thread(target=_cancel, args=(context, orphans), daemon=True).start()


def _cancel(context: NodeContext, orphans: Iterable[Run]) -> None:
    for run in orphans:
        cancel_orphan(context, run, run.query_id or "")


def cancel_orphan(context: NodeContext, run: Run, query_id: str) -> None:
    try:
        context.engine(run.cluster_of_step).cancel_orphan(query_id)
    except QuerybeatError as error:
        log.warning("Query %s of run %s may still be running: %s", query_id, run.id, error)
