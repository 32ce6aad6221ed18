"""Runs a job's checks, and words what they found."""

import json
from dataclasses import replace
from functools import partial

from querybeat import limits
from querybeat.engines.asking import TransactionEnded
from querybeat.engines.execution import Ask, Execution
from querybeat.engines.protocol import Cancelled
from querybeat.errors import Denied, Invalid, QuerybeatError
from querybeat.model import rendering
from querybeat.model.definition import Check, Definition
from querybeat.model.report import CheckReport, CheckState, RunReport
from querybeat.model.result import Result, Row
from querybeat.model.run import Run
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import preparing
from querybeat.sql.statements import read_statements
from querybeat.timing.durations import plural

_CELL_CHARS = 200
_ERROR_CHARS = 500


class ChecksFailed(QuerybeatError):
    """No engine catches it, so it rolls back the transaction that it is raised in."""


class Checks:
    def __init__(self, run: Run, definition: Definition, execution: Execution) -> None:
        self._run = run
        self._definition = definition
        self._execution = execution
        self._reports: list[CheckReport] = []
        self._log: list[str] = []
        self.have_passed = False

    @classmethod
    def due(cls, run: Run, execution: Execution) -> "Checks | None":
        """None unless it has checks, and has come to its last step."""
        job = run.job
        if isinstance(job, Definition) and (job.checks or job.warn_checks):
            return cls(run, job, execution) if run.step == len(job.steps) - 1 else None
        return None

    def evaluate(self, ask: Ask) -> None:
        """All of them, also after a failure. Raises ChecksFailed."""
        self._reports, self._log, self.have_passed = [], [], False
        values = preparing.macro_values(self._run)
        job = self._definition
        for checks, warns_only in ((job.checks, False), (job.warn_checks, True)):
            for check in checks:
                rendered = replace(check, query=rendering.substitute(check.query, values))
                self._reports.append(self._evaluate(rendered, ask, warns_only=warns_only))
        if self._failures():
            raise ChecksFailed
        self.have_passed = True

    def _evaluate(self, check: Check, ask: Ask, *, warns_only: bool) -> CheckReport:
        called = f"{'Warn check' if warns_only else 'Check'} '{check.name}'"
        report = partial(CheckReport, name=check.name, warns_only=warns_only)
        try:
            with self._execution.capped(limits.CHECK_ROWS):
                found = ask(check.query)
        except (Invalid, Denied) as error:
            if self._execution.cancelled:
                raise Cancelled("It was stopped during its checks.") from None
            if isinstance(error, TransactionEnded):
                raise
            self._log.append(f"{called} could not run: {error}")
            cause = limits.storable(str(error).strip().partition("\n")[0][:_ERROR_CHARS])
            return report(
                state=CheckState.ERROR, text=f"{called} could not run: {cause.rstrip('.')}."
            )
        count, is_cut = len(found.rows), found.truncated  # One row alone may be too large to keep.
        if count or is_cut:
            state, bad_rows = CheckState.FAILED, plural(f"{count:,}", "bad row")
            text = f"{called} found {'more than ' if is_cut else ''}{bad_rows}."
        else:
            state, text = CheckState.PASSED, f"{called} passed."
        samples = found.rows[: limits.CHECK_SAMPLES]
        self._log += (text, *(f"  {_sample(found, row)}" for row in samples))
        return report(state=state, bad_rows=count, more_rows=is_cut, text=text)

    def record(self) -> None:
        """Samples go to the log alone, which takes the same right as a result."""
        self._run.report = replace(self._run.report or RunReport(), checks=tuple(self._reports))
        self._execution.log("\n".join(self._log))

    def failure(self) -> str:
        """The run's error. Its first line names the checks."""
        failures = self._failures()
        lines = [" ".join(report.text for report in failures), self._what_stands()]
        if any(report.bad_rows for report in failures):
            lines.append("The run's log has sample rows.")
        return "\n".join(filter(None, lines))[: limits.ERROR_CHARS]

    def _failures(self) -> list[CheckReport]:
        unmet = (report for report in self._reports if report.state is not CheckState.PASSED)
        return [report for report in unmet if not report.warns_only]

    def _what_stands(self) -> str:
        run = self._run
        step = f"Step {run.step + 1}" if run.step else "Its work"
        if run.work_is_done and run.partly_committed:
            last = f"{step} had already committed when the checks ran, and stands."
        elif run.partly_committed:
            last = f"{step} could not all be rolled back, so some of it had committed and stands."
        else:
            last = "" if run.work_is_done else f"{step} was rolled back."
        earlier = "The steps before the last had already committed, and stand." if run.step else ""
        return f"{last} {earlier}".strip()


def may_write(run: Run, context: NodeContext) -> bool:
    """False for a step that is only queries, where there is no commit to tell of."""
    step = run.steps[run.step]
    if step.is_process or step.is_load or not step.text:
        return True
    try:
        script = read_statements(step.text, context.engine(run.cluster).quoting)
    except Invalid:
        return True
    return not all(statement.only_reads for statement in script)


def _sample(found: Result, row: Row) -> str:
    """As JSON, so that a value cannot pass for a line of the log."""
    cells = (cell[:_CELL_CHARS] if isinstance(cell, str) else cell for cell in row)
    return ", ".join(
        f"{column.name} = {json.dumps(cell, ensure_ascii=False)}"
        for column, cell in zip(found.columns, cells, strict=True)
    )
