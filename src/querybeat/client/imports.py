"""Other schedulers' jobs, as SQL for plan and apply. Nothing is stored."""

from collections.abc import Sequence
from typing import Any

from querybeat.client.replies import Reply, Routes
from querybeat.client.rest import NO_KEY


class ImportedJob(Reply):
    place: str  # Where it is at its source.
    name: str | None
    notes: list[str]  # How it differs from its source.
    left_out: str | None  # Why it did not translate.


class Imported(Reply):
    sql: str
    notes: list[str]
    jobs: list[ImportedJob]
    warnings: list[str]


class Imports(Routes):
    def qubole(self, replies: Sequence[dict[str, Any]], *, prefix: str = "") -> Imported:
        """`replies` are the pages of Qubole's list, or single schedules."""
        return self._from("qubole", replies=list(replies), prefix=prefix)

    def pg_cron(self, cluster: str, *, time_zone: str | None = None, prefix: str = "") -> Imported:
        return self._from("pg_cron", cluster=cluster, time_zone=time_zone, prefix=prefix)

    def hive(
        self,
        cluster: str,
        *,
        time_zone: str | None = None,
        namespace: str | None = None,
        prefix: str = "",
    ) -> Imported:
        return self._from(
            "hive", cluster=cluster, time_zone=time_zone, namespace=namespace, prefix=prefix
        )

    def _from(self, source: str, **body: object) -> Imported:
        return Imported.model_validate(self._rest.post(f"imports/{source}", body, key=NO_KEY))
