"""A run of SQL requests in which USE and SET carry over."""

import json
from dataclasses import dataclass, field
from typing import Any

from querybeat.doors.cli.client import BrokenOff, Client, Refused
from querybeat.doors.cli.results import Format, print_batch, print_result


@dataclass
class Conversation:
    client: Client
    cluster: str | None
    dialect: str | None
    form: Format
    all_rows: bool = False
    settings: list[str] = field(default_factory=list)

    def run(self, script: str) -> None:
        """Prints each statement's answer, also of those before a faulty one."""
        body = {
            "sql": script,
            "cluster": self.cluster,
            "dialect": self.dialect,
            "settings": self.settings,
        }
        if self.all_rows:
            return self._stream(body)
        try:
            return self._take(self.client.post("sql/script", body))
        except Refused as refused:
            if "results" in refused.reply:
                self._take(refused.reply)
            raise

    def _take(self, reply: dict[str, Any]) -> None:
        self.settings = reply["settings"]
        for result in reply["results"]:
            print_result(result, self.form, if_cut="Add --all to get every row.")

    def _stream(self, body: dict[str, Any]) -> None:
        in_mid_result = False
        with self.client.streamed("sql/stream", body) as response:
            for line in response.iter_lines():
                try:
                    part = json.loads(line)
                except ValueError:
                    break
                if "settings" in part:
                    return self._end(part, in_mid_result)
                more = part.pop("more")
                print_batch(part, self.form, is_first=not in_mid_result, is_last=not more)
                if part["truncated"]:
                    raise BrokenOff("the node stopped the query.")
                in_mid_result = more
        raise BrokenOff("its last line is missing.")

    def _end(self, last_line: dict[str, Any], in_mid_result: bool) -> None:
        self.settings = last_line["settings"]
        error = last_line.get("error")
        if in_mid_result:
            raise BrokenOff(error["error_message"] if error else "a result has no end.")
        if error:
            raise Refused(error["error_code"], last_line)
