"""A HiveServer2 cluster."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress

from TCLIService.ttypes import TProtocolVersion

from querybeat.engines import probes, urls
from querybeat.engines.hiveserver2 import failures, partitions, transports
from querybeat.engines.hiveserver2.connection import Broken, Connection, Pool, Refused
from querybeat.engines.hiveserver2.session import HiveServerSession
from querybeat.engines.protocol import EngineSetup, SessionOptions, StatementFailed, Unreachable
from querybeat.errors import Denied
from querybeat.model.identity import Identity
from querybeat.sql.quoting import Quoting, quote_string

_HANDLE = re.compile(r"[0-9a-f-]{36}")


class HiveServerEngine:
    quoting = Quoting.HIVE

    def __init__(self, setup: EngineSetup) -> None:
        self._name = setup.name
        self._address = transports.read(setup.cluster.url)
        self._run_as_owner = setup.cluster.run_as_owner
        self._pool = Pool(setup.workers)

    def connect(self, options: SessionOptions) -> HiveServerSession:
        owner = options.identity.user if self._run_as_owner else ""
        try:
            session = self._open_session(owner)
        except (Broken, Refused) as error:
            cause = urls.without_secrets(failures.cause(str(error)), self._address.url)
            if owner and isinstance(failures.failure(cause), Denied):
                raise Denied(f"Cluster '{self._name}' will not act as '{owner}': {cause}") from None
            raise Unreachable(f"Cannot connect to cluster '{self._name}': {cause}") from None
        try:
            if database := options.database or self._address.url.database:
                session.use(database)
        except BaseException:
            session.close()
            raise
        return session

    def _open_session(self, owner: str) -> HiveServerSession:
        if connection := self._pool.take():
            with suppress(Broken):
                return self._open_session_on(connection, owner)
            self._pool.empty()  # What ended one has most likely ended them all.
        return self._open_session_on(Connection(self._address), owner)

    def _open_session_on(self, connection: Connection, owner: str) -> HiveServerSession:
        settings = {f"set:hiveconf:{key}": value for key, value in self._address.settings.items()}
        if owner:
            settings["hive.server2.proxy.user"] = owner
        try:
            opened = connection.call(
                "OpenSession",
                client_protocol=TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V6,
                username=self._address.user,
                configuration=settings,
            )
        except (Broken, Refused):
            connection.close()
            raise
        return HiveServerSession(self._pool, connection, opened.sessionHandle)

    def ping(self) -> None:
        probes.ping(self)

    def has_partitions(
        self, identity: Identity, database: str, table: str, specs: Sequence[Mapping[str, str]]
    ) -> list[bool]:
        with closing(self.connect(SessionOptions(identity=identity))) as session:
            return partitions.exist(session, database, table, specs)

    def cancel_orphan(self, query_id: str) -> bool:
        """Only Hive can be told to. A handle is of no use without its secret half."""
        if _HANDLE.fullmatch(query_id):
            return False
        with closing(self.connect(probes.OURSELVES)) as session:
            try:
                probes.ask(session, f"KILL QUERY {quote_string(query_id)}")
            except (StatementFailed, Denied):
                return False
        return True

    def close(self) -> None:
        self._pool.close()
