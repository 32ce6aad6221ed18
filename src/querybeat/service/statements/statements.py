"""Admitting, listing and cancelling live statements. Users see their own, and admins all."""

from contextlib import AbstractContextManager
from dataclasses import replace

from querybeat.access.principal import Refusal
from querybeat.engines.execution import Execution
from querybeat.errors import NotFound
from querybeat.metastore import live_statements
from querybeat.model.live_statement import LiveStatement
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller
from querybeat.service.statements.register import Entry


def admitted(
    caller: Caller, cluster: str, execution: Execution, statement_id: str | None = None
) -> AbstractContextManager[Entry]:
    """The block holds one of the caller's places. Raises TooMany."""
    owner = caller.principal.name
    return caller.node.statements.admitted(owner, caller.door, cluster, execution, statement_id)


def live(caller: Caller) -> list[LiveStatement]:
    """On every node of the namespace, oldest first."""
    visible = [each for each in _everyones(caller) if _is_in_charge(caller, each)]
    return sorted(visible, key=lambda each: each.started_at)


@audited("statement.cancel")
def cancel(caller: Caller, statement_id: str) -> LiveStatement:
    """It ends once its engine has stopped."""
    user = caller.principal.name
    found = next((each for each in _everyones(caller) if each.id == statement_id), None)
    if found is None:
        raise NotFound(
            f"There is no live statement {statement_id[:100]!r}. It may have ended. "
            "`querybeat statements list` shows the live ones."
        )
    if not _is_in_charge(caller, found):
        raise Refusal(f"User '{user}' may not cancel another's statement. Ask an admin.", found.id)
    with caller.store.write() as tx:
        live_statements.request_cancel(tx, found.id, user)
        record(tx, caller, "statement.cancel", found.id, f"of {found.owner}, on {found.cluster}")
    caller.node.statements.cancel(found.id, user)
    return replace(found, cancelled_by=user)


def _everyones(caller: Caller) -> list[LiveStatement]:
    here = caller.node.context.node
    with caller.store.read() as tx:
        elsewhere = live_statements.on_other_nodes(tx, caller.namespace, here, caller.now())
    return caller.node.statements.all() + elsewhere


def _is_in_charge(caller: Caller, statement: LiveStatement) -> bool:
    return caller.principal.is_admin or statement.owner == caller.principal.name
