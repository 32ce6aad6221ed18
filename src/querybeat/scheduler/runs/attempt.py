"""One attempt at a claimed run: its steps in order, and the truth about how they ended."""

import logging
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from datetime import timedelta

from querybeat.access import Principal
from querybeat.engines.execution import LeaseLost
from querybeat.engines.process import run_process
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    Cancelled,
    Session,
    SessionOptions,
    UnknownOutcome,
    Unreachable,
)
from querybeat.errors import QuerybeatError
from querybeat.metastore import Transaction, bookmarks, leases, outputs
from querybeat.model import rendering
from querybeat.model.bookmark import Bookmark
from querybeat.model.command import Step
from querybeat.model.definition import Unreadable
from querybeat.model.identity import Identity
from querybeat.model.repeating import Effect
from querybeat.model.report import RunReport
from querybeat.model.result import Result
from querybeat.model.run import Ending, RunState
from querybeat.scheduler.runs import (
    conditions,
    large_results,
    load_steps,
    lock_waits,
    preparing,
    sessions,
    system_tables,
    verdict,
)
from querybeat.scheduler.runs.checks import Checks, ChecksFailed, may_write
from querybeat.scheduler.runs.claim import Claim, Stop
from querybeat.scheduler.runs.effects import effect_of
from querybeat.scheduler.runs.questions import Questions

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
        self._checks: Checks | None = None  # Once it has come to the last step.
        lock_waits.vouch_while_waiting(claim, self._run, self._save_step)

    def perform(self) -> Ending:
        try:
            with self._context.data.pinned():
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
        large_results.store_ahead(self._claim, ending)
        return ending

    def _after(self, error: Exception) -> Ending:
        if isinstance(error, LeaseLost) and self._claim.bookmark:
            return verdict.released(self._run)
        if isinstance(error, ChecksFailed) and self._checks:
            self._checks.record()
            return verdict.after_checks(self._run, self._checks.failure())
        now = self._context.store.now()
        return verdict.after_error(self._run, error, self._effect, self._claim.stop, now)

    def _steps(self) -> Ending:
        """A step on another cluster queues there, for any node to take within its limits."""
        run = self._run
        if isinstance(run.job, Unreadable):
            ended = RunState.LOST if run.in_doubt else RunState.FAILED
            return Ending(run=run, state=ended, error=run.job.problem)
        if run.step and run.claims == 1:
            run.report = replace(run.report or RunReport(), first_step=run.step)
        while run.cluster_of_step == run.cluster:
            self._checks = Checks.due(run, self._execution)
            outcome = self._next_outcome()
            if isinstance(outcome, Ending):
                return outcome
            self._count_rows()
            if self._checks:
                self._finish_checks(self._checks, outcome)
            run.partly_committed = False
            if run.step == len(run.job.steps) - 1:
                return Ending(run=run, state=RunState.SUCCEEDED, result=outcome)
            self._move_on(outcome)
        return verdict.unsent(run)

    def _count_rows(self) -> None:
        run, rows = self._run, self._rows_of_step()
        if rows is None:
            return
        run.rows_written = (run.rows_written or 0) + rows
        if len(run.job.steps) > 1:
            run.report = (run.report or RunReport()).with_rows(run.step, rows)

    def _rows_of_step(self) -> int | None:
        """A load that only its marker vouches for left its count before it wrote."""
        run, told = self._run, self._execution.rows_written
        load = run.report.load_of(run.step) if run.report and not run.work_is_done else None
        return load.rows if told is None and load else told

    def _next_outcome(self) -> Result | Ending:
        if self._run.work_is_done:
            self._run.in_doubt = self._run.covered = False
            with self._context.store.read() as tx:
                return outputs.result(tx, self._run.id, self._run.step)
        if self._claim.bookmark:
            return self._take_over(self._claim.bookmark)
        if self._run.in_doubt and self._committed():
            return ALREADY_COMMITTED
        return self._step()

    def _finish_checks(self, checks: Checks, answer: Result) -> None:
        """Unless the engine has run them before its commit, they run now."""
        run, execution = self._run, self._execution
        if not checks.have_passed:
            if not run.work_is_done:
                run.report = replace(run.report or RunReport(), checked_after_commit=True)
                run.partly_committed = may_write(run, self._context)
                run.covered = False
                self._leave_step(answer)
                self._claim.write(self._save_step)
                self._unsaved = None
            self._claim.is_running = True
            questions = Questions.for_checks(self._context, run.job, self._prepare().identity)
            checks.evaluate(lambda query: questions.ask(query, execution))
        checks.record()

    def _ask_conditions(self, owner: Principal) -> Ending | None:
        """None if there is work to do."""
        run = self._run
        asked = conditions.Conditions(self._context, run, owner.identity, self._execution)
        run.report = asked.ask()
        if not run.report.idle_because:
            return None
        run.unchanged = True
        self._execution.log(f"There was nothing to do. {run.report.idle_because}")
        return Ending(run=run, state=RunState.SUCCEEDED)

    def _move_on(self, answer: Result) -> None:
        self._run.step += 1
        self._leave_step(answer)

    def _leave_step(self, answer: Result) -> None:
        run, claim = self._run, self._claim
        worked = self._context.store.now() - (claim.began_at or claim.claimed_at)
        run.worked_ms = max(claim.run.worked_ms + worked // _MILLISECOND, 1)
        self._effect = Effect.NONE
        self._unsaved = answer
        claim.bookmark, claim.bookmarks_first = None, False
        self._execution.next_step()

    def _prepare(self) -> Principal:
        """A run acts with the rights that its owner holds now."""
        run = self._run
        owner = self._context.access.principal_at(run.owner, self._claim.rights)
        owner.require_job(run.job)
        run.job.require_window(run.slot)
        self._render()
        return owner

    def _render(self) -> None:
        run = self._run
        if run.rendered is None and rendering.uses_macros(run.job):
            run.rendered = preparing.render(run, self._context.scripts)

    def _options(self, identity: Identity) -> SessionOptions:
        run = self._run
        database = run.job.database_on(run.cluster)
        dialect = run.steps[run.step].dialect
        return SessionOptions(identity=identity, database=database, dialect=dialect)

    def _step(self) -> Result | Ending:
        run, execution = self._run, self._execution
        owner = self._prepare()
        step = run.steps[run.step]
        options = self._options(owner.identity)
        markers = None if step.is_process else self._context.markers_of_step(run)
        covered = markers is not None and (step.is_load or markers.covers(step.text, options))
        if run.restored and (lost := verdict.after_restore(run, covered=covered)):
            return lost
        if self._claim.stop:
            raise Cancelled("It was stopped before its step was sent.")
        has_conditions = run.awaits_conditions
        if has_conditions and (idle := self._ask_conditions(owner)):
            return idle
        if self._unsaved or covered != run.covered or step.script_location or has_conditions:
            run.covered, run.unsent = covered, self._context.bookmarks_first(run)
            self._claim.write(self._save_step)
            self._unsaved = None
        self._claim.bookmarks_first = run.unsent
        execution.check_lease()
        execution.marker = run.marker(run.step) if covered else None
        execution.before_commit = self._checks.evaluate if self._checks else None
        if len(run.steps) > 1:
            execution.log(f"Step {run.step + 1} of {len(run.steps)}")
        return self._answer(lambda: self._send(step, owner, options))

    def _take_over(self, bookmark: Bookmark) -> Result | Ending:
        """The owner's rights were checked when the step began, and its query runs regardless."""
        context, run, execution = self._context, self._run, self._execution
        self._effect = Effect.UNKNOWN
        execution.note_sent()
        if run.partly_committed:
            execution.note_committed()
        execution.taken_over_at = bookmark.position
        try:
            with sessions.engine_at_work(self._claim, run):
                session = self._rejoin(bookmark)
        except Unreachable as error:
            if self._claim.stop not in (Stop.REQUESTED, Stop.TIMEOUT):
                return verdict.not_reached(run, error, context.store.now())
            raise
        number = bookmark.position.statement + 1
        execution.log(f"Node {context.node} took the run over, at statement {number}.")

        def follow() -> Result:
            with sessions.engine_at_work(self._claim, run):
                return sessions.execute(self._claim, run, session)

        return self._answer(follow)

    def _rejoin(self, bookmark: Bookmark) -> Session:
        run, execution = self._run, self._execution

        def read_pages(tx: Transaction) -> None:
            execution.pages = bookmarks.pages_of(tx, run.id, bookmark)

        if bookmark.pages:
            self._claim.write(read_pages)
        self._render()
        engine = self._context.takes_over(run.cluster)
        assert engine, "Only a node that can follow the query claims it."
        return engine.take_over(self._options(Identity(user=run.owner)), bookmark.handle)

    def _answer(self, work: Callable[[], Result]) -> Result:
        execution = self._execution
        try:
            result = work()
        except Exception as error:
            if not self._committed_despite(error):
                raise
            execution.rows_written = None  # The engine may not have told of them all.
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
            outputs.add_results(tx, [(run.id, run.last_step_done, self._unsaved)])

    def _send(self, step: Step, owner: Principal, options: SessionOptions) -> Result:
        context, run, execution = self._context, self._run, self._execution
        engine = context.engine(run.cluster)
        self._claim.is_running = True
        with sessions.engine_at_work(self._claim, run):
            if step.is_process:
                settings = context.config.clusters[run.cluster]
                variables = preparing.variables(run)
                return run_process(
                    step, execution, cluster=settings, scripts=context.scripts, variables=variables
                )
            if step.is_load:
                return load_steps.perform(self._claim, run, owner.identity)
            if query := system_tables.query_of(context, step, run.cluster):
                return system_tables.answer(context, owner, query, execution)
            return sessions.execute(self._claim, run, engine.connect(options))

    def _committed_despite(self, error: Exception) -> bool:
        """Work out what the step did. Only its marker can show that it succeeded after all."""
        run = self._run
        run.partly_committed |= self._execution.partly_committed
        self._effect = effect_of(error, self._claim, run)
        if not run.covered or self._effect is Effect.NONE or isinstance(error, ChecksFailed):
            return False
        run.in_doubt = True
        return self._committed()

    def _committed(self) -> bool:
        """Settle the doubt about the current step. If that fails, the run stays in doubt."""
        run = self._run
        markers = self._context.markers_of_step(run)
        if markers is None:
            run.in_doubt = run.covered = False
            self._effect = Effect.UNKNOWN
            raise UnknownOutcome("It was interrupted, and its cluster no longer keeps markers.")
        found = markers.has_marker(run.marker(run.step))
        run.in_doubt = False
        if not found:
            load_steps.forget(run)
        return found
