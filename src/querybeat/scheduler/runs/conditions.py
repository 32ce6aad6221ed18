"""Whether a run has anything to do, by `when_changed` and `run_if`. When in doubt, it has."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Busy, StatementFailed, Unreachable
from querybeat.errors import Denied, Invalid
from querybeat.metastore import Transaction, runs, slot_runs, watching
from querybeat.model import rendering, slot_use
from querybeat.model.definition import Definition
from querybeat.model.identity import Identity
from querybeat.model.report import RunReport
from querybeat.model.run import Ending, Run, RunKind, RunState
from querybeat.model.slot import SlotUse
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import preparing
from querybeat.scheduler.runs.questions import Questions

READS_ITS_WINDOW = "It reads its window, and no later run would read the window of a skipped slot."


class Conditions:
    def __init__(
        self, context: NodeContext, run: Run, owner: Identity, execution: Execution
    ) -> None:
        assert isinstance(run.job, Definition)
        self._context = context
        self._run = run
        self._job = run.job
        self._execution = execution
        self._questions = Questions.for_conditions(context, run.job, owner)
        self._values = preparing.macro_values(run)

    def ask(self) -> RunReport:
        """The run's report, with either `idle_because` or `conditions_met`."""
        report = self._run.report or RunReport()
        try:
            digest = self._digest() if self._job.when_changed else None
            if digest and self._is_covered(digest):
                tables = ", ".join(self._job.when_changed)
                return replace(report, idle_because=f"No change since its last success: {tables}.")
            if self._job.run_if and not self._mends_half_done_work() and not self._gives_a_row():
                return replace(report, idle_because="Its run_if gave no row.")
        except Unreachable as error:
            if self._questions.cluster == self._run.cluster:
                raise
            raise Busy(str(error)) from None  # A load's target is not the one that is down.
        if digest and self._may_meet_old_work():
            digest = None
        return replace(report, conditions_met=True, watched=digest)

    def _may_meet_old_work(self) -> bool:
        """A restore can forget a run whose markers stand. Its work saw the tables as they were."""
        context, job = self._context, self._job
        for number, step in enumerate(job.steps):
            markers_of = context.markers_of_loads if step.is_load else context.markers
            markers = markers_of(job.cluster_of(number))
            try:
                if markers and markers.has_marker(self._run.marker(number)):
                    return True
            except Unreachable:
                return True
        return False

    def _digest(self) -> str | None:
        """Taken before the work, so that a change during the run counts for the next."""
        run, log = self._run, self._execution.log
        scripts = [step.text for step in run.steps if step.script_location]
        if SlotUse.WINDOW in (slot_use.of(self._job), slot_use.of_texts(scripts, ())):
            log(f"It works whatever when_changed would say. {READS_ITS_WINDOW}")
            return None
        facts = [str(run.version), run.owner, *scripts]
        for written in self._job.when_changed:
            table = rendering.substitute(written, self._values)
            try:
                facts.append(self._questions.stamp(table, self._execution))
            except (Invalid, Denied) as error:
                log(f"It works, since {table} may have changed. {error}")
                return None
        return hashlib.sha256("\0".join(facts).encode(errors="replace")).hexdigest()

    def _is_covered(self, digest: str) -> bool:
        """Whoever asks for a rerun or a backfill wants the work done again."""
        run = self._run
        if run.rerun_of or run.kind not in (RunKind.SLOT, RunKind.MANUAL) or not run.schedule_id:
            return False
        with self._context.store.read() as tx:
            return watching.covered(tx, run.schedule_id) == digest

    def _mends_half_done_work(self) -> bool:
        """An earlier run of its slot may have used up what `run_if` looks for, and then failed."""
        run = self._run
        if not (run.rerun_of and run.schedule_id):
            return False
        with self._context.store.read() as tx:
            earlier = runs.get(tx, run.rerun_of, self._context.namespace)
            if earlier and _left_work(earlier):
                return True
            slot = run.nominal_time
            return run.is_of_slot and bool(slot_runs.half_done(tx, run.schedule_id, slot, slot))

    def _gives_a_row(self) -> bool:
        query = rendering.substitute(self._job.run_if or "", self._values)
        try:
            with self._execution.capped(1):
                answer = self._questions.ask(query, self._execution)
        except (StatementFailed, Denied) as error:
            kind = Denied if isinstance(error, Denied) else StatementFailed
            raise kind(f"Its run_if could not run, so nothing was done: {error}") from None
        return bool(answer.rows) or answer.truncated


def _left_work(run: Run) -> bool:
    if run.state is RunState.SUCCEEDED:
        return False
    return run.state is RunState.LOST or run.step > 0 or run.partly_committed


def note_endings(tx: Transaction, final: Iterable[Ending]) -> None:
    """The run that worked last decides. After a failure, nothing is known to be covered."""
    for ending in final:
        run, job = ending.run, ending.run.job
        if not (isinstance(job, Definition) and job.when_changed and run.schedule_id):
            continue
        if not run.unchanged:
            report = run.report or RunReport()
            left_rows = any(load.held_back for load in report.loads)
            is_whole = ending.state is RunState.SUCCEEDED and not left_rows
            watching.cover(tx, run.schedule_id, report.watched if is_whole else None)
