"""What a run leaves behind: results, its log and its earlier attempts."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, insert, select, text

from querybeat.limits import storable
from querybeat.metastore import codecs
from querybeat.metastore.db.prepared import Prepared
from querybeat.metastore.tables import attempts, logs, results, runs
from querybeat.model.result import Result
from querybeat.model.run import Attempt, Ending, Run, RunState

_ADD_RESULT = Prepared(
    text("""
    INSERT INTO run_results (run_id, step, result) VALUES (:run_id, :step, :result)
    ON CONFLICT (run_id, step) DO UPDATE SET result = excluded.result
""")
)
_ADD_LOG = insert(logs)


def add_results(tx: Connection, steps: Sequence[tuple[int, int, Result]]) -> None:
    """Each is a run's id, the step, and what that step answered. Empty answers take no row."""
    answers = (each for each in steps if each[2].columns)
    add_dumped_results(tx, [(run, step, codecs.dump_result(of)) for run, step, of in answers])


def add_dumped_results(tx: Connection, steps: Sequence[tuple[int, int, str]]) -> None:
    """Each replaces what was stored by an interrupted attempt, or by a commit in doubt."""
    rows = [{"run_id": run_id, "step": step, "result": dump} for run_id, step, dump in steps]
    _ADD_RESULT.for_each(tx, rows)


def result(tx: Connection, run_id: int, step: int) -> Result:
    query = select(results.c.result).where(results.c.run_id == run_id, results.c.step == step)
    return tx.scalar(query) or Result()


def last_result(tx: Connection, run_id: int) -> Result:
    """Of a run that has succeeded."""
    last_step = select(runs.c.step).where(runs.c.id == run_id)
    return result(tx, run_id, tx.scalar(last_step) or 0)


def add_logs(tx: Connection, pieces: Sequence[tuple[int, str]]) -> None:
    rows = [{"run_id": run_id, "text": storable(piece)} for run_id, piece in pieces if piece]
    if rows:
        tx.execute(_ADD_LOG, rows)


def log(tx: Connection, run_id: int) -> str:
    query = select(logs.c.text).where(logs.c.run_id == run_id).order_by(logs.c.id)
    return "".join(tx.scalars(query))


def add_attempts(tx: Connection, requeued: Sequence[Ending], now: datetime) -> None:
    rows = [
        {
            "run_id": ending.run.id,
            "number": ending.run.attempt,
            "state": RunState.FAILED if ending.uses_retry else RunState.LOST,
            "node": ending.run.node,
            "query_id": ending.run.query_id and storable(ending.run.query_id),
            "error": ending.error and storable(ending.error),
            "started_at": ending.run.attempt_started_at,
            "finished_at": now,
        }
        for ending in requeued
    ]
    if rows:
        tx.execute(insert(attempts), rows)


def attempts_of(tx: Connection, run: Run) -> list[Attempt]:
    """Oldest first, with the one in progress."""
    columns = [column for column in attempts.c if column.name != "run_id"]
    query = select(*columns).where(attempts.c.run_id == run.id).order_by(attempts.c.number)
    made = [Attempt(**row) for row in tx.execute(query).mappings()]
    if run.attempts_made > len(made) and run.attempt_started_at:
        latest = Attempt(
            number=run.attempt,
            state=run.state,
            node=run.node,
            query_id=run.query_id,
            error=run.error,
            started_at=run.attempt_started_at,
            finished_at=run.finished_at,
        )
        made.append(latest)
    return made
