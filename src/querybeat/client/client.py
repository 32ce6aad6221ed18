"""The client, with its routes by subject."""

from pathlib import Path

from querybeat.client.access import Audit, Folders, Tokens
from querybeat.client.backfills import Backfills
from querybeat.client.clusters import Clusters, Nodes
from querybeat.client.definitions import Definitions
from querybeat.client.imports import Imports
from querybeat.client.rest import Rest
from querybeat.client.runs import Runs
from querybeat.client.schedules import Schedules
from querybeat.client.sql import Result, Session, Statements


class Client(Rest):
    """What is not given is found as the command line finds it."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, home: Path | None = None
    ) -> None:
        super().__init__(url, token, home=home)
        self.schedules = Schedules(self)
        self.definitions = Definitions(self)
        self.runs = Runs(self)
        self.backfills = Backfills(self)
        self.imports = Imports(self)
        self.statements = Statements(self)
        self.clusters = Clusters(self)
        self.nodes = Nodes(self)
        self.tokens = Tokens(self)
        self.folders = Folders(self)
        self.audit = Audit(self)

    def sql(
        self,
        text: str,
        *,
        cluster: str | None = None,
        dialect: str | None = None,
        key: str | None = None,
    ) -> Result:
        """Run the statements in one connection. Answers with the last one's whole result."""
        reply = self.post("sql", {"sql": text, "cluster": cluster, "dialect": dialect}, key=key)
        advice = "Its statements ran. `session().batches(query)` streams every row."
        return Result.model_validate(reply).whole(advice)

    def session(self, *, cluster: str | None = None, dialect: str | None = None) -> Session:
        return Session(self, cluster, dialect)
