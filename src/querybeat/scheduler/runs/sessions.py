"""A step's time with its engine: who ends the session, and what is left running afterwards."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from querybeat.engines.execution import LeaseLost
from querybeat.engines.protocol import Detachable, Session, UnknownOutcome
from querybeat.errors import QuerybeatError
from querybeat.model.result import Result
from querybeat.model.run import Run
from querybeat.scheduler.runs.bookmarker import Bookmarker
from querybeat.scheduler.runs.claim import Claim
from querybeat.scheduler.runs.rescue import cancel_orphan

log = logging.getLogger(__name__)


def execute(claim: Claim, run: Run, session: Session) -> Result:
    """Closes the session, unless another node may go on in it."""
    if engine := claim.context.takes_over(run.cluster):
        claim.execution.bookmarks = Bookmarker(claim, starts_on_demand=engine.starts_on_demand)
        run.bookmarked = True
    leave = session.close
    try:
        return _execute(claim, run, session)
    except LeaseLost:
        if claim.bookmark and isinstance(session, Detachable):
            leave = session.detach
        raise
    finally:
        leave()


def _execute(claim: Claim, run: Run, session: Session) -> Result:
    try:
        return session.execute(run.steps[run.step].text, claim.execution)
    except UnknownOutcome:
        if claim.bookmark:
            claim.execution.check_lease()  # A node that took the query over may be the cause.
        raise


@contextmanager
def engine_at_work(claim: Claim, run: Run) -> Iterator[None]:
    """A fault in the adapter leaves the outcome unknown, and such a query is not left running."""
    try:
        yield
    except UnknownOutcome:
        # Left alone, it would overlap the run that takes its place.
        if claim.execution.query_id and not run.job.steps[run.step].is_process:
            cancel_orphan(claim.context, run, claim.execution.query_id)
        raise
    except (QuerybeatError, LeaseLost):
        raise
    except Exception as error:
        log.exception("The engine adapter failed on run %s.", run.id)
        raise UnknownOutcome(f"The engine adapter failed: {error!r}") from error
