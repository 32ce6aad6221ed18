"""A run of SQL requests in which USE and SET carry over."""

from dataclasses import dataclass, field
from typing import Any

from querybeat.doors.cli.client import Client, Refused
from querybeat.doors.cli.results import Format, print_result


@dataclass
class Conversation:
    client: Client
    cluster: str | None
    dialect: str | None
    form: Format
    settings: list[str] = field(default_factory=list)

    def run(self, script: str) -> None:
        """Prints each statement's answer, also of those before a faulty one."""
        body = {
            "sql": script,
            "cluster": self.cluster,
            "dialect": self.dialect,
            "settings": self.settings,
        }
        try:
            self._take(self.client.post("sql/script", body))
        except Refused as refused:
            if "results" in refused.reply:
                self._take(refused.reply)
            raise

    def _take(self, reply: dict[str, Any]) -> None:
        self.settings = reply["settings"]
        for result in reply["results"]:
            print_result(result, self.form)
