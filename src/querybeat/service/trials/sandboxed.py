"""Runs a job's conditions, steps and checks as a run does, in a sandbox on each cluster."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields, replace

from querybeat.access import Principal
from querybeat.engines.asking import TransactionEnded
from querybeat.engines.execution import Execution
from querybeat.engines.loading.protocol import LoadSource, LoadTarget
from querybeat.engines.protocol import Cancelled, SessionOptions, StatementFailed
from querybeat.engines.sandbox import CannotUndo, HasSandbox, Sandbox, Task
from querybeat.errors import QuerybeatError
from querybeat.loads import transfer
from querybeat.loads.load import Load
from querybeat.model.report import CheckState
from querybeat.model.result import Result
from querybeat.scheduler.runs import load_steps, system_tables
from querybeat.scheduler.runs.checks import Checks, ChecksFailed
from querybeat.scheduler.runs.conditions import Conditions
from querybeat.service.node import Node
from querybeat.service.trials.report import Outcome, Trial, TriedStep


class _StartOver(Exception):
    """A check's error undid the work. As in a run, it is done again without that check."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _SandboxedLoad(Load):
    into: Sandbox
    out_of: Sandbox | None  # Only if an earlier step may have written the source.

    @contextmanager
    def reading(self) -> Iterator[LoadSource]:
        if self.out_of:
            yield self.out_of.source()
            return
        with Load.reading(self) as source:
            yield source

    @contextmanager
    def writing(self) -> Iterator[LoadTarget]:
        yield self.into.target()


class SandboxedRun:
    def __init__(self, node: Node, trial: Trial, owner: Principal, execution: Execution) -> None:
        self._node = node
        self._context = node.context
        self._trial = trial
        self._run = trial.run
        self._job = trial.run.job
        self._owner = owner
        self._execution = execution
        self._open: dict[str, Sandbox] = {}  # By cluster.
        self._broken_checks: dict[str, str] = {}  # The errors of those that undid a try, by query.

    def perform(self, *, asks_conditions: bool) -> None:
        """Raises CannotUndo, or what would fail a run. Either way all has been rolled back."""
        tasks = self._tasks()
        with self._context.data.pinned(), ExitStack() as visits:
            for cluster in sorted(tasks.keys() | {each.cluster for each in self._trial.steps}):
                visits.enter_context(self._node.scheduler.keepers[cluster].visits.one())
            while True:
                with suppress(_StartOver), self._sandboxes(tasks):
                    if asks_conditions and self._has_nothing_to_do():
                        return
                    asks_conditions = False
                    self._work(tasks)
                    return

    def _tasks(self) -> dict[str, list[Task]]:
        """By cluster. One that is only a load's source is read as a run reads it."""
        tasks: dict[str, list[Task]] = defaultdict(list)
        for number, tried in enumerate(self._trial.steps):
            step, cluster, source = tried.step, tried.cluster, self._job.source_of(number)
            if step.is_process:
                raise CannotUndo(f"step {number + 1} is a program")
            if not isinstance(self._context.engine(cluster), HasSandbox):
                raise CannotUndo(f"cluster '{cluster}' has no transaction that could be undone")
            task = self._task(number, cluster)
            if step.is_load:
                load = self._load(number)
                load.check_form()
                if source in tasks:
                    tasks[source].append(replace(self._task(number, source), is_source=True))
                task = replace(task, into=load.table, script=step.text if source == cluster else "")
            elif system_tables.query_of(self._context, step, cluster):
                task = replace(task, script="")
            tasks[cluster].append(task)
        return tasks

    @contextmanager
    def _sandboxes(self, tasks: dict[str, list[Task]]) -> Iterator[None]:
        """All of them first, so that nothing is sent unless every one can be undone."""
        try:
            for cluster, its_tasks in tasks.items():
                engine = self._context.engine(cluster)
                assert isinstance(engine, HasSandbox)
                self._open[cluster] = engine.sandbox(its_tasks)
            yield
        finally:
            with ExitStack() as every:
                for cluster in list(self._open):
                    every.callback(self._roll_back, cluster)

    def _roll_back(self, cluster: str) -> None:
        told = Execution()
        self._open.pop(cluster).roll_back(told)
        if told.partly_committed:
            raise StatementFailed(
                f"Cluster '{cluster}' says that it could not roll back all of the trial. A trigger "
                "or a function wrote a table that has no transactions, and those rows stand."
            )

    def _has_nothing_to_do(self) -> bool:
        run, trial = self._run, self._trial
        if not run.awaits_conditions:
            return False
        run.report = Conditions(self._context, run, self._owner.identity, self._execution).ask()
        trial.notices += self._execution.take_log().splitlines()
        if run.report.idle_because:
            trial.outcome, trial.reason = Outcome.UNCHANGED, run.report.idle_because
        return bool(run.report.idle_because)

    def _work(self, tasks: dict[str, list[Task]]) -> None:
        trial = self._trial
        trial.samples.clear()
        for number, tried in enumerate(trial.steps):
            self._run.step = number
            self._step(number, tried)
            if checks := Checks.due(self._run, self._execution):
                self._check(checks, tried)
            for cluster, its_tasks in tasks.items():
                if its_tasks[-1].number == number + 1:
                    self._finish(cluster)
        unmet = [c for c in trial.checks if c.state is not CheckState.PASSED and not c.warns_only]
        trial.outcome = Outcome.FAILED if unmet else Outcome.SUCCEEDED
        trial.error = " ".join(check.text for check in unmet) or None

    def _step(self, number: int, tried: TriedStep) -> None:
        execution = self._execution
        execution.next_step()
        if execution.cancelled:
            raise Cancelled("It was stopped between two steps.")
        try:
            tried.result = self._send(number, tried)
        except (CannotUndo, Cancelled):
            raise
        except QuerybeatError as error:
            if len(self._trial.steps) > 1:
                error.args = (f"Step {number + 1}: {error}",)
            raise
        finally:
            tried.has_run, tried.log = True, execution.take_log()
        tried.rows_written = execution.rows_written

    def _send(self, number: int, tried: TriedStep) -> Result:
        step, sandbox, execution = tried.step, self._open[tried.cluster], self._execution
        sandbox.next_step(self._task(number, tried.cluster))
        if step.is_load:
            load = self._in_sandboxes(number, tried)
            with self._node.scheduler.keepers[load.source.cluster].visits.one():
                return transfer.perform(load, execution, self._context.store.now, lambda _: None)
        if query := system_tables.query_of(self._context, step, tried.cluster):
            return system_tables.answer(self._context, self._owner, query, execution)
        return sandbox.execute(step.text, execution)

    def _load(self, number: int) -> Load:
        run = self._run
        return load_steps.load_of(
            self._context,
            self._job,
            number,
            run.steps[number],
            self._owner.identity,
            schedule_uuid=run.schedule_uuid,
            schedule_name=run.schedule_name,
        )

    def _in_sandboxes(self, number: int, tried: TriedStep) -> Load:
        load = self._load(number)
        source = self._open.get(load.source.cluster)
        out_of = source if source and source.has_begun else None
        if out_of:
            out_of.next_step(Task(number=number + 1, options=load.source.options, is_source=True))
        given = {field.name: getattr(load, field.name) for field in fields(load)}
        return _SandboxedLoad(**given, into=self._open[tried.cluster], out_of=out_of)

    def _check(self, checks: Checks, last: TriedStep) -> None:
        sandbox, execution = self._open[last.cluster], self._execution

        def ask(query: str) -> Result:
            if query in self._broken_checks:
                raise StatementFailed(self._broken_checks[query])
            try:
                return sandbox.ask(query, execution)
            except TransactionEnded as error:
                if execution.cancelled:
                    raise
                self._broken_checks[query] = str(error)
                raise _StartOver from None

        with suppress(ChecksFailed):
            checks.evaluate(ask)
        checks.record()
        assert self._run.report
        self._trial.checks, self._trial.checks_log = self._run.report.checks, execution.take_log()

    def _finish(self, cluster: str) -> None:
        """No later step needs it, so its locks go now."""
        self._trial.samples += self._open[cluster].samples(self._execution)
        self._execution.take_log()
        self._roll_back(cluster)

    def _task(self, number: int, cluster: str) -> Task:
        step, database = self._trial.steps[number].step, self._job.database_on(cluster)
        identity = self._owner.identity
        # A run opens a transaction for a marker, or for its checks.
        has_marker = step.is_load or self._context.markers(cluster) is not None
        has_checks = Checks.due(replace(self._run, step=number), self._execution) is not None
        return Task(
            number=number + 1,
            options=SessionOptions(identity=identity, database=database, dialect=step.dialect),
            script=step.text,
            commits_each=not (has_marker or has_checks),
        )
