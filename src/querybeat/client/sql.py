"""SQL, its results, and the statements that are live."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from querybeat.client.errors import BrokenOff, Refused, ResultCut
from querybeat.client.replies import Reply, Routes
from querybeat.client.rest import Rest, segment


class Result(Reply):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool
    notices: list[str]

    def whole(self, advice: str) -> "Result":
        if self.truncated:
            raise ResultCut(f"The result was cut after {len(self.rows):,} rows. {advice}")
        return self


class Batch(Result):
    more: bool  # The next batch continues the same result.


@dataclass
class Session:
    """Requests in which USE and SET carry over."""

    rest: Rest
    cluster: str | None = None
    dialect: str | None = None
    settings: Sequence[str] = field(default_factory=list)

    def results(self, script: str) -> Iterator[Result]:
        """One for each statement, also for those before a faulty one. They may be cut."""
        refusal = None
        try:
            reply = self.rest.post("sql/script", self._body(script))
        except Refused as refused:
            if "results" not in refused.reply:
                raise
            reply, refusal = refused.reply, refused
        self.settings = reply["settings"]
        yield from map(Result.model_validate, reply["results"])
        if refusal:
            raise refusal

    def batches(self, script: str) -> Iterator[Batch]:
        """Every row of every statement. It raises if any is missing."""
        in_mid_result = False
        with self.rest.streamed("sql/stream", self._body(script)) as response:
            for line in response.iter_lines():
                try:
                    part = json.loads(line)
                except ValueError:
                    break
                if "settings" in part:
                    return self._end(part, in_mid_result)
                batch = Batch.model_validate(part)
                yield batch
                if batch.truncated:
                    raise BrokenOff("the node stopped the query.")
                in_mid_result = batch.more
        raise BrokenOff("its last line is missing.")

    def _body(self, script: str) -> dict[str, Any]:
        given = {"cluster": self.cluster, "dialect": self.dialect, "settings": self.settings}
        return {"sql": script, **given}

    def _end(self, last_line: dict[str, Any], in_mid_result: bool) -> None:
        self.settings = last_line["settings"]
        error = last_line.get("error")
        if in_mid_result:
            raise BrokenOff(error["error_message"] if error else "a result has no end.")
        if error:
            raise Refused(error["error_code"], last_line)


class Statement(Reply):
    id: str
    state: str
    owner: str
    node: str
    door: str
    cluster: str
    text: str
    started_at: datetime
    cancelled_by: str | None


class Statements(Routes):
    def live(self) -> list[Statement]:
        """Your own, oldest first. An admin gets everyone's."""
        return list(map(Statement.model_validate, self._rest.get("statements")["statements"]))

    def cancel(self, statement_id: str) -> Statement:
        reply = self._rest.post(f"statements/{segment(statement_id)}/cancel")
        return Statement.model_validate(reply)
