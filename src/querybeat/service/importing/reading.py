"""Asks a cluster about its own scheduler, with the caller's rights."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from querybeat.access import Right
from querybeat.engines.execution import Execution
from querybeat.errors import Invalid
from querybeat.service import queries
from querybeat.service.caller import Caller
from querybeat.service.statements import statements


@dataclass(frozen=True, slots=True)
class Source:
    caller: Caller
    link: queries.ClusterLink

    @property
    def cluster(self) -> str:
        return self.link.cluster

    def rows(self, query: str) -> Sequence[Sequence[Any]]:
        execution = Execution()
        with statements.admitted(self.caller, self.cluster, execution) as live:
            live.reached(query, 0)
            result = queries.on_cluster(self.caller, self.link, query, execution)
        if result.truncated:
            raise Invalid(f"Cluster '{self.cluster}' has more jobs than one import can read.")
        return result.rows


@contextmanager
def source_on(caller: Caller, cluster: str) -> Iterator[Source]:
    caller.principal.require(Right.SUBMIT_COMMAND)
    caller.principal.require_cluster(cluster)
    with closing(queries.ClusterLink(cluster)) as link:
        yield Source(caller, link)
