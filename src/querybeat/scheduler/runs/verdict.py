"""What becomes of a run whose attempt did not succeed. Pure."""

from datetime import timedelta

from querybeat import limits
from querybeat.engines.execution import LeaseLost
from querybeat.engines.protocol import Cancelled, StatementFailed, UnknownOutcome, Unreachable
from querybeat.errors import Denied, Invalid, NotFound, Unavailable
from querybeat.model.run import Ending, Run, RunState
from querybeat.scheduler.runs.claim import Claim, Stop
from querybeat.timing.durations import format_duration

# A command that takes its node or its engine down with it must not do so for ever.
_MOST_INTERRUPTIONS = 20
_PAUSE = timedelta(seconds=1)


class NotBegun(Cancelled):
    """The run was stopped before its next step was sent."""


def after(error: Exception, claim: Claim, *, sent: bool) -> Ending:
    """By now a covered step's marker was looked for. If that failed, the run is `in_doubt`."""
    run, text = claim.run, str(error)[: limits.ERROR_CHARS]
    if run.in_doubt or isinstance(error, Unavailable | LeaseLost):
        return _put_back(error, claim, sent=sent)
    if isinstance(error, UnknownOutcome) and not (run.covered or run.job.idempotent):
        return Ending(run=run, state=RunState.LOST, error=text)
    if claim.stop is Stop.REQUESTED:
        return _cancelled(run, sent=sent)
    if claim.stop is Stop.TIMEOUT:
        timeout = format_duration(run.job.timeout)
        return _failed(claim, f"It was stopped at its timeout of {timeout}.", may_retry=True)
    if claim.stop and isinstance(error, Cancelled):
        return _stopped_by_node(run, between_steps=isinstance(error, NotBegun), sent=sent)
    if isinstance(error, UnknownOutcome):
        return interrupted(run, text)
    # A refusal or a bad macro would be the same at every retry.
    lasting = isinstance(error, Denied | NotFound | Invalid) and not isinstance(
        error, StatementFailed
    )
    return _failed(claim, text, may_retry=not lasting)


def interrupted(run: Run, why: str, *, rescue: bool = False) -> Ending:
    """Repeating is safe, so the run goes back to the queue without using up a retry."""
    if run.attempt - run.retries_used >= _MOST_INTERRUPTIONS:
        state = RunState.LOST if run.in_doubt or not run.covered else RunState.FAILED
        error = f"It was interrupted {_MOST_INTERRUPTIONS} times. The last: {why}"
        return Ending(run=run, state=state, error=error, rescue=rescue)
    note = f"Attempt {run.attempt} was interrupted, and is safe to repeat: {why}\n"
    return Ending(run=run, state=RunState.QUEUED, error=why, log=note, rescue=rescue)


def _cancelled(run: Run, *, sent: bool) -> Ending:
    return Ending(run=run, state=RunState.CANCELLED, error="Cancelled on request.", began=sent)


def _put_back(error: Exception, claim: Claim, *, sent: bool) -> Ending:
    """The step was not sent, or its marker will tell later whether it committed."""
    run = claim.run
    if claim.stop is Stop.REQUESTED and not run.in_doubt:
        return _cancelled(run, sent=sent)
    return Ending(
        run=run,
        state=RunState.QUEUED,
        error=str(error)[: limits.ERROR_CHARS] or "The node could not renew its lease.",
        ready_at=claim.clock.now() + _PAUSE,
        began=sent,
        unreachable=run.cluster_of_step if isinstance(error, Unreachable) else None,
    )


def _stopped_by_node(run: Run, *, between_steps: bool, sent: bool) -> Ending:
    why = "Its node was stopped."
    if not sent:
        return Ending(run=run, state=RunState.QUEUED, began=False)
    if run.covered or run.job.idempotent or between_steps:
        return interrupted(run, why)
    return Ending(run=run, state=RunState.CANCELLED, error=f"{why} Rerun it if it is still needed.")


def _failed(claim: Claim, error: str, *, may_retry: bool) -> Ending:
    run = claim.run
    if not may_retry or run.retries_used >= run.job.retry:
        return Ending(run=run, state=RunState.FAILED, error=error)
    return Ending(
        run=run,
        state=RunState.QUEUED,
        error=error,
        log=f"Attempt {run.attempt} failed, and will be retried: {error}\n",
        ready_at=claim.clock.now() + run.job.retry_delay,
        uses_retry=True,
    )
