"""What becomes of a run whose attempt did not succeed. Pure."""

from datetime import datetime, timedelta

from querybeat import limits
from querybeat.engines.execution import LeaseLost
from querybeat.engines.protocol import Busy, StatementFailed, Unreachable
from querybeat.errors import Denied, Invalid, NotFound, Unavailable
from querybeat.model.repeating import Effect, Repeat, may_repeat
from querybeat.model.run import Ending, Run, RunState
from querybeat.scheduler.runs.claim import Stop
from querybeat.timing.durations import format_duration

_PAUSE = timedelta(seconds=1)
_LONGER_PAUSE = timedelta(seconds=5)
_CHECK_FIRST = "The outcome is unknown: check whether it took effect before you rerun it."
_PARTLY_COMMITTED = "Earlier statements of its script had committed, and their rows stand."
_UNCHECKED = "Its work had already committed and stands, but its checks did not finish."


def after_error(
    run: Run, error: Exception, effect: Effect, stop: Stop | None, now: datetime
) -> Ending:
    """By now a covered step's marker was looked for. If that failed, the run is `in_doubt`."""
    repeat = may_repeat(effect, idempotent=run.job.idempotent, covered=run.covered)
    text = str(error)[: limits.ERROR_CHARS]
    if isinstance(error, LeaseLost):
        text = "The node could not renew its lease."
    if run.in_doubt:
        return _put_back(run, error, text, now, began=effect is not Effect.NONE)
    if repeat is Repeat.BY_NAME:
        return _ended(run, RunState.LOST, text)
    if stop is Stop.REQUESTED:
        return _ended(run, RunState.CANCELLED, "Cancelled on request.", effect is not Effect.NONE)
    if stop is Stop.TIMEOUT:
        timeout = format_duration(run.job.timeout)
        return _failed(run, f"It was stopped at its timeout of {timeout}.", repeat, now)
    if stop is Stop.SHUTDOWN and effect is Effect.NONE and isinstance(error, LeaseLost):
        return unsent(run)
    if effect is Effect.NONE and isinstance(error, Unavailable | LeaseLost):
        return _put_back(run, error, text, now, began=False)
    if stop and effect is Effect.NONE:
        return unsent(run)
    if stop and repeat is Repeat.FREELY:
        return _interrupted(run, "Its node was stopped.")
    if stop:
        return _failed(run, "Its node was stopped, and it may be half done.", repeat, now)
    if effect is Effect.UNKNOWN:
        return _interrupted(run, text)
    # A refusal or a bad macro would be the same at every retry.
    if isinstance(error, Denied | NotFound | Invalid) and not isinstance(error, StatementFailed):
        return _ended(run, RunState.FAILED, text)
    return _failed(run, text, repeat, now)


def after_checks(run: Run, failure: str) -> Ending:
    """Never retried: the same rows would be just as bad."""
    return Ending(run=run, state=RunState.FAILED, error=failure)


def cancelled_while_queued(run: Run, why: str) -> Ending:
    if run.work_is_done:
        return _ended(run, RunState.CANCELLED, why)
    return Ending(run=run, state=RunState.CANCELLED, error=why)


def after_silence(run: Run) -> Ending:
    """Its lease ran out, and no node takes it over."""
    why = f"Its node, {run.node}, stopped reporting." if run.node else "No node took it over."
    no_work_is_out = run.unsent or run.awaits_conditions or run.work_is_done
    effect = Effect.NONE if no_work_is_out else Effect.UNKNOWN
    repeat = may_repeat(effect, idempotent=run.job.idempotent, covered=run.covered)
    if repeat is Repeat.FREELY:
        run.in_doubt = run.covered
        ending = _interrupted(run, why)
    else:
        ending = _ended(run, RunState.LOST, f"{why} {_CHECK_FIRST}")
    ending.rescue = True
    return ending


def after_restore(run: Run, *, covered: bool) -> Ending | None:
    """None if the run may go on, although it may have done so since the backup."""
    if may_repeat(Effect.UNKNOWN, idempotent=run.job.idempotent, covered=covered) is Repeat.FREELY:
        return None
    why = "It had not run at the time of the backup, and may have since."
    return _ended(run, RunState.LOST, f"{why} {_CHECK_FIRST}")


def unsent(run: Run) -> Ending:
    """Back to the queue at no cost, since its step was not sent."""
    return Ending(run=run, state=RunState.QUEUED, began=False)


def released(run: Run) -> Ending:
    """Its query goes on, and its bookmark lets any node take it over."""
    note = f"Node {run.node} left the query running, for a node to take over.\n"
    return Ending(run=run, state=RunState.RUNNING, log=note)


def not_reached(run: Run, error: Unreachable, now: datetime) -> Ending:
    """A takeover found the cluster silent. The query may be well, so it is tried again."""
    text = str(error)[: limits.ERROR_CHARS]
    return Ending(run=run, state=RunState.RUNNING, error=text, ready_at=now + _LONGER_PAUSE)


def _put_back(run: Run, error: Exception, text: str, now: datetime, *, began: bool) -> Ending:
    """The step was not sent, or its marker will tell later whether it committed."""
    pause, is_down = _PAUSE, isinstance(error, Unreachable)
    if isinstance(error, Busy):
        pause, is_down = max(timedelta(seconds=error.retry_seconds or 0), _LONGER_PAUSE), False
    return Ending(
        run=run,
        state=RunState.QUEUED,
        error=text,
        ready_at=now + pause,
        began=began,
        unreachable=run.cluster_of_step if is_down else None,
        cluster_is_busy=isinstance(error, Busy),
    )


def _interrupted(run: Run, why: str) -> Ending:
    """Repeating is safe, so the run goes back to the queue without using up a retry."""
    if run.attempt - run.retries_used >= limits.INTERRUPTIONS:
        state = RunState.LOST if run.in_doubt or not run.covered else RunState.FAILED
        return _ended(
            run, state, f"It was interrupted {limits.INTERRUPTIONS} times. The last: {why}"
        )
    note = f"Attempt {run.attempt} was interrupted, and is safe to repeat: {why}\n"
    return Ending(run=run, state=RunState.QUEUED, error=why, log=note)


def _failed(run: Run, error: str, repeat: Repeat, now: datetime) -> Ending:
    if run.retries_used >= run.job.retry:
        return _ended(run, RunState.FAILED, error)
    if repeat is Repeat.WITH_NOTICE:
        error += (
            "\nIt was not retried, which would write rows twice. "
            "Make each statement a step, or set idempotent = true if repeating is safe."
        )
        return _ended(run, RunState.FAILED, error)
    return Ending(
        run=run,
        state=RunState.QUEUED,
        error=error,
        log=f"Attempt {run.attempt} failed, and will be retried: {error}\n",
        ready_at=now + run.job.retry_delay,
        uses_retry=True,
    )


def _ended(run: Run, state: RunState, error: str, began: bool = True) -> Ending:
    if run.partly_committed:
        error += f"\n{_UNCHECKED if run.work_is_done else _PARTLY_COMMITTED}"
    return Ending(run=run, state=state, error=error, began=began)
