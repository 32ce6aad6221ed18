"""One attempt at a claimed run: its steps in order, and the truth about how they ended."""

import logging
from contextlib import closing
from copy import copy
from datetime import timedelta

from querybeat.access import Principal
from querybeat.engines.execution import LeaseLost
from querybeat.engines.process import run_process
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    Cancelled,
    SessionOptions,
    UnknownOutcome,
    Unreachable,
)
from querybeat.errors import QuerybeatError, Unavailable
from querybeat.metastore import Transaction, leases, outputs
from querybeat.model import rendering
from querybeat.model.command import Step
from querybeat.model.definition import Unreadable
from querybeat.model.repeating import Effect
from querybeat.model.result import Result
from querybeat.model.run import Ending, RunState
from querybeat.scheduler.runs import preparing, system_tables, verdict
from querybeat.scheduler.runs.claim import Claim
from querybeat.scheduler.runs.rescue import cancel_orphan

log = logging.getLogger(__name__)

_MILLISECOND = timedelta(milliseconds=1)


class Attempt:
    def __init__(self, claim: Claim) -> None:
        self._context = claim.context
        self._claim = claim
        self._run = copy(claim.run)
        self._execution = claim.execution
        self._effect = Effect.NONE  # Of the current step.
        self._unsaved: Result | None = None  # The previous step's answer.

    def perform(self) -> Ending:
        try:
            ending = self._steps()
        except (QuerybeatError, LeaseLost) as error:
            ending = self._after(error)
        except Exception as error:
            log.exception("Run %s met a fault in Querybeat itself.", self._run.id)
            ending = self._after(QuerybeatError(repr(error)))
        self._run.query_id = self._execution.query_id
        self._execution.end_log()
        ending.log = self._execution.take_log() + ending.log
        ending.result = ending.result or self._unsaved
        return ending

    def _after(self, error: Exception) -> Ending:
        now = self._context.store.now()
        return verdict.after_error(self._run, error, self._effect, self._claim.stop, now)

    def _steps(self) -> Ending:
        """A step on another cluster queues there, for any node to take within its limits."""
        run = self._run
        if isinstance(run.job, Unreadable):
            ended = RunState.LOST if run.in_doubt else RunState.FAILED
            return Ending(run=run, state=ended, error=run.job.problem)
        while run.cluster_of_step == run.cluster:
            outcome = ALREADY_COMMITTED if run.in_doubt and self._committed() else self._step()
            if isinstance(outcome, Ending):
                return outcome
            run.partly_committed = False
            if run.step == len(run.job.steps) - 1:
                return Ending(run=run, state=RunState.SUCCEEDED, result=outcome)
            self._move_on(outcome)
        return verdict.unsent(run)

    def _move_on(self, answer: Result) -> None:
        run, claim = self._run, self._claim
        run.step += 1
        worked = self._context.store.now() - (claim.began_at or claim.claimed_at)
        run.worked_ms = max(claim.run.worked_ms + worked // _MILLISECOND, 1)
        self._effect = Effect.NONE
        self._unsaved = answer
        self._execution.next_step()

    def _prepare(self) -> Principal:
        """A run acts with the rights that its owner holds now."""
        run = self._run
        owner = self._context.access.principal_at(run.owner, self._claim.rights)
        owner.require_job(run.job)
        if run.rendered is None and rendering.uses_macros(run.job):
            run.rendered = preparing.render(run, self._context.scripts)
        return owner

    def _step(self) -> Result | Ending:
        run, execution = self._run, self._execution
        owner = self._prepare()
        step = run.steps[run.step]
        # The creator's database means something on the job's own cluster alone.
        database = run.job.database if run.cluster == run.job.cluster else None
        options = SessionOptions(identity=owner.identity, database=database, dialect=step.dialect)
        markers = None if step.is_process else self._context.markers(run.cluster)
        covered = markers is not None and markers.covers(step.text, options)
        if run.restored and (lost := verdict.after_restore(run, covered=covered)):
            return lost
        if self._claim.stop:
            raise Cancelled("It was stopped before its step was sent.")
        if self._unsaved or covered != run.covered or step.script_location:
            run.covered = covered
            self._claim.write(self._save_step)
            self._unsaved = None
        execution.check_lease()
        execution.marker = run.marker(run.step) if covered else None
        if len(run.steps) > 1:
            execution.log(f"Step {run.step + 1} of {len(run.steps)}")

        try:
            result = self._send(step, owner, options)
        except Exception as error:
            if not self._committed_despite(error):
                raise
            result = Result(notices=("The step's marker shows that it committed.",))
        for notice in result.notices:
            execution.log(notice)
        if result.truncated:
            execution.log(
                f"The result was cut after {len(result.rows):,} rows. The limits are "
                f"{execution.max_rows:,} rows and {execution.max_bytes:,} bytes."
            )
        return result

    def _save_step(self, tx: Transaction) -> None:
        """A rescuer judges by this row, so it must be durable before the step is sent."""
        run = self._run
        leases.save_step(tx, run)
        if self._unsaved:
            outputs.keep_result(tx, run.id, run.step - 1, self._unsaved)

    def _send(self, step: Step, owner: Principal, options: SessionOptions) -> Result:
        context, run, execution = self._context, self._run, self._execution
        engine = context.engine(run.cluster)
        self._claim.is_running = True
        try:
            if step.is_process:
                settings = context.config.clusters[run.cluster]
                variables = preparing.variables(run)
                return run_process(
                    step, execution, cluster=settings, scripts=context.scripts, variables=variables
                )
            if query := system_tables.query_of(context, step, run.cluster):
                return system_tables.answer(context, owner, query, execution)
            with closing(engine.connect(options)) as session:
                return session.execute(step.text, execution)
        except UnknownOutcome:
            # Left alone, it would overlap the run that takes its place.
            if execution.query_id and not step.is_process:
                cancel_orphan(context, run, execution.query_id)
            raise
        except (QuerybeatError, LeaseLost):
            raise
        except Exception as error:
            log.exception("The engine adapter failed on run %s.", run.id)
            raise UnknownOutcome(f"The engine adapter failed: {error!r}") from error

    def _committed_despite(self, error: Exception) -> bool:
        """Work out what the step did. Only its marker can show that it succeeded after all."""
        run = self._run
        run.partly_committed |= self._execution.partly_committed
        self._effect = self._effect_of(error)
        if not run.covered or self._effect is Effect.NONE:
            return False
        run.in_doubt = True
        return self._committed()

    def _effect_of(self, error: Exception) -> Effect:
        if isinstance(error, Unavailable) and not self._execution.sent:
            return Effect.NONE
        if isinstance(error, Unreachable | LeaseLost) and self._run.covered:
            return Effect.NONE  # Its one transaction was rolled back.
        # An engine need not say how far it got before it found the lease gone.
        if isinstance(error, UnknownOutcome | Unavailable | LeaseLost):
            return Effect.UNKNOWN
        return Effect.COMMITTED if self._run.partly_committed else Effect.FAILED

    def _committed(self) -> bool:
        """Settle the doubt about the current step. If that fails, the run stays in doubt."""
        run = self._run
        markers = self._context.markers(run.cluster)
        if markers is None:
            run.in_doubt = run.covered = False
            self._effect = Effect.UNKNOWN
            raise UnknownOutcome("It was interrupted, and its cluster no longer keeps markers.")
        found = markers.has_marker(run.marker(run.step))
        run.in_doubt = False
        return found
