"""One attempt at a claimed run: its steps in order, and the truth about how they ended."""

import logging
import time
from contextlib import closing

from querybeat.access import Principal
from querybeat.engines.execution import LeaseLost
from querybeat.engines.process import run_process
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    SessionOptions,
    UnknownOutcome,
    Unreachable,
)
from querybeat.errors import CommitInDoubt, QuerybeatError, Unavailable
from querybeat.metastore import leases, outputs
from querybeat.model import rendering
from querybeat.model.command import Step
from querybeat.model.result import Result
from querybeat.model.run import Ending, RunState
from querybeat.scheduler.clusters import keeper
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import preparing, rescue, system_tables, verdict
from querybeat.scheduler.runs.claim import Claim, Stop

log = logging.getLogger(__name__)

_CHECKPOINT_RETRY_SECONDS = 0.2


class Attempt:
    def __init__(self, context: NodeContext, claim: Claim) -> None:
        self._context = context
        self._claim = claim
        self._run = claim.run
        self._execution = claim.execution
        self._sent = False

    def perform(self) -> Ending:
        run = self._run
        try:
            ending = Ending(run=run, state=RunState.SUCCEEDED, result=self._steps())
        except (QuerybeatError, LeaseLost) as error:
            ending = verdict.after(error, self._claim, sent=self._sent)
        except Exception as error:
            log.exception("Run %s met a fault in Querybeat itself.", run.id)
            ending = verdict.after(QuerybeatError(repr(error)), self._claim, sent=self._sent)
        run.query_id = self._execution.query_id
        ending.log = self._execution.take_log() + ending.log
        return ending

    def _steps(self) -> Result:
        run = self._run
        result = ALREADY_COMMITTED if run.in_doubt and self._committed() else None
        while result is None or run.step < len(run.job.steps) - 1:
            if result:
                run.step += 1
            result = self._execute_step(previous=result)
        return result

    def _prepare(self) -> Principal:
        """A run acts with the rights that its owner holds now."""
        run = self._run
        owner = self._context.access.principal_at(run.owner, self._claim.rights)
        owner.require_job(run.job)
        if run.rendered is None and rendering.uses_macros(run.job):
            run.rendered = preparing.render(run, self._context.scripts)
        return owner

    def _execute_step(self, previous: Result | None) -> Result:
        run, execution = self._run, self._execution
        owner = self._prepare()
        step, cluster = run.steps[run.step], run.cluster_of_step
        # The creator's database means something on the job's own cluster alone.
        database = run.job.database if cluster == run.cluster else None
        options = SessionOptions(identity=owner.identity, database=database, dialect=step.dialect)
        markers = None if step.is_process else self._context.markers(cluster)
        covered = markers is not None and markers.covers(step.text, options)
        if previous or covered != run.covered or step.script_location:
            run.covered = covered
            self._checkpoint(previous)
        if self._claim.stop:
            raise verdict.NotBegun
        if cluster != run.cluster:
            keeper.admit_step(self._context, cluster)
        execution.check_lease()
        execution.marker = run.marker(run.step) if covered else None
        if len(run.steps) > 1:
            execution.log(f"Step {run.step + 1} of {len(run.steps)}")

        try:
            result = self._send(step, cluster, owner, options)
        except (Unreachable, LeaseLost):
            raise
        except QuerybeatError:
            run.in_doubt = covered
            if not (covered and self._committed()):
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

    def _send(self, step: Step, cluster: str, owner: Principal, options: SessionOptions) -> Result:
        context, run, execution = self._context, self._run, self._execution
        engine = context.engine(cluster)
        sent_before, self._sent = self._sent, True
        run.state = RunState.RUNNING
        try:
            if step.is_process:
                settings = context.config.clusters[cluster]
                variables = preparing.variables(run)
                return run_process(
                    step, execution, cluster=settings, scripts=context.scripts, variables=variables
                )
            if query := system_tables.query_of(context, step, cluster):
                return system_tables.answer(context, owner, query, execution)
            with closing(engine.connect(options)) as session:
                return session.execute(step.text, execution)
        except (Unreachable, LeaseLost):
            self._sent = sent_before
            raise
        except UnknownOutcome:
            # Left alone, it would overlap the run that takes its place.
            if execution.query_id and not step.is_process:
                rescue.cancel_orphan(context, run, execution.query_id)
            raise
        except QuerybeatError:
            raise
        except Exception as error:
            log.exception("The engine adapter failed on run %s.", run.id)
            raise UnknownOutcome(f"The engine adapter failed: {error!r}") from error

    def _committed(self) -> bool:
        """Settle the doubt about the current step. If that fails, the run stays in doubt."""
        run = self._run
        markers = self._context.markers(run.cluster_of_step)
        if markers is None:
            run.in_doubt = run.covered = False
            raise UnknownOutcome("It was interrupted, and its cluster no longer keeps markers.")
        found = markers.has_marker(run.marker(run.step))
        run.in_doubt = False
        return found

    def _checkpoint(self, previous: Result | None) -> None:
        """Make it durable which step starts, and whether it is covered, before it starts."""
        store, run = self._context.store, self._run
        while self._claim.stop is not Stop.LEASE_LOST:
            until = self._context.lease_from(store.now())
            try:
                with store.write() as tx:
                    if not leases.checkpoint(tx, run, until):
                        break
                    if previous:
                        outputs.keep_result(tx, run.id, run.step - 1, previous)
            except (Unavailable, CommitInDoubt):
                time.sleep(_CHECKPOINT_RETRY_SECONDS)
                continue
            self._claim.lease_until = max(until, self._claim.lease_until)
            return
        raise LeaseLost
