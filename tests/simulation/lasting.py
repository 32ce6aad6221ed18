"""A target whose statements go on without their client, so that another node can take them over."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from querybeat.engines import scripts
from querybeat.engines.protocol import Cancelled, StatementFailed, UnknownOutcome, Unreachable
from querybeat.model.result import Result
from tests.simulation.baton import Process
from tests.simulation.history import ON_DEMAND
from tests.simulation.target import SLOW, Row, Target


@dataclass(eq=False)
class Operation:
    row: Row
    fault: str | None
    state: str = "sent"  # Then running, and done, rejected or killed.
    page: int = 0  # The last one that was asked for.

    @property
    def is_open(self):
        return self.state == "running"

    def kill(self):
        if self.state in ("sent", "running"):
            self.state = "killed"


class LastingTarget(Target):
    """On demand it is like Trino: the first question starts a statement, and each voids the last.

    Otherwise it is like HiveServer2: a statement starts when it is sent, and keeps its handle.
    """

    def __init__(self, world, cluster):
        super().__init__(world, cluster)
        self.starts_on_demand = cluster.takeover == ON_DEMAND

    def connect(self, options):
        return Session(self)

    def take_over(self, options, handle):
        with self.call("take over", harmless=True):
            self.world.record.takeovers += 1
            return Session(self, json.loads(handle))

    def cancel_orphan(self, query_id):
        with self.call(f"cancel query {query_id}", harmless=True):
            self.queries[query_id].kill()
        return True

    def send(self, row):
        with self.call(
            f"send {row}", Operation(row, None), harmless=self.starts_on_demand
        ) as fault:
            query_id = f"{self.cluster.name}-{len(self.queries)}"
            self.queries[query_id] = Operation(row, fault)
            if not self.starts_on_demand:
                self._start(self.queries[query_id])
        return query_id

    def state_of(self, query_id, page):
        operation = self.queries[query_id]
        with self.call(f"ask about {operation.row}", operation, harmless=True):
            if self.starts_on_demand and page < operation.page:
                raise UnknownOutcome("That page is gone.")
            operation.page = page
            if operation.state == "sent":
                self._start(operation)
                self.world.note_query(self, operation)
            return operation.state

    def _start(self, operation):
        operation.state = "running"
        self.world.baton.spawn("query", partial(self._work, operation), Process("engine"))

    def _work(self, operation):
        if self.is_slow(operation.row, operation.fault):
            self.world.baton.wait(lambda: not operation.is_open, SLOW)
        if operation.is_open and self.rejects(operation.row, operation.fault):
            operation.state = "rejected"
        elif operation.is_open:
            operation.state = "done"
            self.world.note_rows([operation.row])


class Session:
    database = None

    def __init__(self, target, under_way=None):
        self._target = target
        self._baton = target.world.baton
        self._under_way = under_way

    def check(self, script):
        pass

    def ask(self, query, execution):
        return self._target.answer_check(query)

    def detach(self):
        pass

    def close(self):
        pass

    def execute(self, script, execution):
        def run(statement, is_last):
            under_way, self._under_way = self._under_way, None
            query_id, page = under_way or (self._send(Row.of(statement.text), execution), 0)
            execution.query_id = query_id
            with execution.stoppable(self._target.queries[query_id].kill):
                return self._follow(query_id, page, execution)

        statements = scripts.statements(script, self._target.quoting)
        return scripts.run_in_order(statements, execution, run)

    def _send(self, row, execution):
        while True:
            try:
                return self._target.send(row)
            except Unreachable:
                if not execution.sent:
                    raise
            self._baton.wait(seconds=1)
            execution.check_lease()

    def _follow(self, query_id, page, execution):
        operation = self._target.queries[query_id]
        execution.note_handle(json.dumps([query_id, page]))
        while True:
            with suppress(Unreachable):
                match self._target.state_of(query_id, page):
                    case "done":
                        return Result()
                    case "rejected":
                        raise StatementFailed("The target rejects it.")
                    case "killed" if execution.cancelled:
                        raise Cancelled("It was cancelled.")
                    case "killed":
                        raise StatementFailed("Someone killed it.")
                if self._target.starts_on_demand:
                    page += 1
                    execution.note_handle(json.dumps([query_id, page]))
            was_open = operation.is_open
            self._baton.wait(lambda was_open=was_open: was_open and not operation.is_open, 1)
            execution.check_lease()
