"""Writing and reading the audit log."""

import functools
import logging
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Concatenate, ParamSpec, TypeVar

from querybeat import limits
from querybeat.access import Right
from querybeat.access.principal import Refusal
from querybeat.errors import Denied, QuerybeatError
from querybeat.metastore import Transaction, audit
from querybeat.model.audit import AuditEntry, AuditFilter, Deed, Doer
from querybeat.service.caller import Caller

P = ParamSpec("P")
R = TypeVar("R")
UseCase = Callable[Concatenate[Caller, P], R]

logger = logging.getLogger(__name__)
_inside_use_case = ContextVar("inside_use_case", default=False)


def record(tx: Transaction, caller: Caller, action: str, target: str, detail: str = "") -> None:
    """Log a change in its own transaction, so that both happen or neither."""
    record_all(tx, caller, [Deed(action, target, detail)])


def record_all(tx: Transaction, caller: Caller, deeds: Sequence[Deed]) -> None:
    audit.append_all(tx, doer_of(caller), deeds)


def record_refusal(caller: Caller, action: str, error: Denied) -> None:
    """Call outside any transaction. The refusal stands even if it cannot be logged."""
    target = error.target if isinstance(error, Refusal) else ""
    try:
        with caller.node.store.write() as tx:
            audit.append_all(tx, doer_of(caller), [Deed(action, target, str(error), refused=True)])
    except QuerybeatError as failure:
        logger.warning("A refusal is missing from the audit log: %s (%s)", error, failure)


def doer_of(caller: Caller) -> Doer:
    return Doer(caller.now(), caller.principal.name, caller.door)


def audited(action: str) -> Callable[[UseCase[P, R]], UseCase[P, R]]:
    """Log a use case's refusals. The outermost one logs, as its transaction is over by then."""

    def decorate(use_case: UseCase[P, R]) -> UseCase[P, R]:
        @functools.wraps(use_case)
        def guarded(caller: Caller, /, *args: P.args, **kwargs: P.kwargs) -> R:
            if _inside_use_case.get():
                return use_case(caller, *args, **kwargs)
            entered = _inside_use_case.set(True)
            try:
                return use_case(caller, *args, **kwargs)
            except Denied as error:
                record_refusal(caller, action, error)
                raise
            finally:
                _inside_use_case.reset(entered)

        return guarded

    return decorate


@audited("audit.read")
def search(caller: Caller, wanted: AuditFilter, limit: int = limits.PAGE_SIZE) -> list[AuditEntry]:
    caller.principal.require(Right.READ_AUDIT)
    limits.check(limit, limits.PAGE_SIZE, "entries on a page")
    with caller.node.store.read() as tx:
        return audit.search(tx, wanted, limit)
