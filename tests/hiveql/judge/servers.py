"""Asks Apache Hive and the embedded warehouse alike: over Thrift, with one client."""

import re
import tempfile
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pyhive import hive as pyhive
from pyhive.exc import OperationalError
from TCLIService import ttypes

from querybeat.sql import splitter
from tests.hiveql.judge.probes import Shape
from tests.support.hive import HOST, HiveDoor
from tests.support.rig import START, HandClock, Rig, at

TABLES = Path(__file__).with_name("tables.sql")
DATABASE = "judged"
_EXPRESSIONS_PER_QUERY = 16
_HIVE_SETTINGS = {
    "hive.resultset.use.unique.column.names": "false",
    "hive.default.nulls.last": "false",  # Our default.
    "hive.strict.timestamp.conversion": "false",  # We cast between timestamps and numbers.
    # Hive's vectorised operators have answers of their own. Its row-by-row ones are the judge.
    "hive.vectorized.execution.enabled": "false",
}


@dataclass(frozen=True)
class Answer:
    types: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    names: list = field(default_factory=list)
    error: str | None = None


class Server:
    def __init__(self, connect):
        self._connect = connect
        self._session = connect()

    def close(self):
        self._session.close()

    def make_tables(self):
        """Unless an earlier search has made them on this server."""
        if _run(self._session, f"USE {DATABASE}").error:
            script = f"CREATE DATABASE {DATABASE}; USE {DATABASE}; {TABLES.read_text()}"
            answer = _run_script(self._session, script)
            assert not answer.error, answer.error
        return self

    def ask(self, probe):
        if probe.shape is Shape.EXPRESSION:
            return self._evaluate([probe])[0]
        if probe.shape is not Shape.SCRIPT:
            return _run(self._session, probe.sql)
        scratch = f"scratch_{uuid.uuid4().hex}"
        with closing(self._connect()) as session:
            answer = _run_script(session, f"CREATE DATABASE {scratch}; USE {scratch}; {probe.sql}")
        _run(self._session, f"DROP DATABASE IF EXISTS {scratch} CASCADE")
        return answer

    def ask_together(self, probes):
        """The answers by probe. Expressions share queries, which is far quicker."""
        expressions = [probe for probe in probes if probe.shape is Shape.EXPRESSION]
        answers = {probe: self.ask(probe) for probe in probes if probe not in expressions}
        for start in range(0, len(expressions), _EXPRESSIONS_PER_QUERY):
            batch = expressions[start : start + _EXPRESSIONS_PER_QUERY]
            answers.update(zip(batch, self._evaluate(batch), strict=True))
        return answers

    def _evaluate(self, probes):
        listed = ", ".join(f"{probe.sql} AS e{place}" for place, probe in enumerate(probes))
        answer = _run(self._session, f"SELECT id, {listed} FROM samples")
        if answer.error and len(probes) == 1:
            return [answer]
        if answer.error:
            half = len(probes) // 2
            return self._evaluate(probes[:half]) + self._evaluate(probes[half:])
        rows = sorted(answer.rows, key=lambda row: row[0])
        places = range(1, len(probes) + 1)
        return [Answer([answer.types[at]], [[row[at]] for row in rows]) for at in places]


@contextmanager
def apache_hive_on(port):
    def connect():
        return pyhive.connect(HOST, port, username="tester", configuration=_HIVE_SETTINGS)

    with closing(Server(connect)) as server:
        yield server.make_tables()


@contextmanager
def embedded():
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Rig(Path(home), HandClock(at(START)))) as rig,
        closing(HiveDoor(rig)) as door,
        closing(Server(door.pyhive)) as server,
    ):
        yield server.make_tables()


def _run_script(session, script):
    for statement in splitter.split(script):
        answer = _run(session, statement.text)
        if answer.error:
            break
    return answer


def _run(session, sql):
    with closing(session.cursor(arraysize=10_000)) as cursor:
        try:
            cursor.execute(sql)
            return _fetch(session, cursor._operationHandle)
        except OperationalError as refusal:
            message = refusal.args[0].status.errorMessage or "No message"
            return Answer(error=re.sub(r"\s+", " ", message)[:400])


def _fetch(session, handle):
    """Below PyHive's cursor, which would round timestamps and drop the sizes of types."""
    if not handle.hasResultSet:
        return Answer()
    described = session.client.GetResultSetMetadata(ttypes.TGetResultSetMetadataReq(handle))
    pyhive._check_status(described)
    columns = described.schema.columns
    rows = []
    while page := _next_page(session, handle):
        rows += page
    return Answer(list(map(_type_name, columns)), rows, [column.columnName for column in columns])


def _next_page(session, handle):
    request = ttypes.TFetchResultsReq(handle, ttypes.TFetchOrientation.FETCH_NEXT, 10_000)
    fetched = session.client.FetchResults(request)
    pyhive._check_status(fetched)
    columns = map(pyhive._unwrap_column, fetched.results.columns or ())
    return [list(map(_plain, row)) for row in zip(*columns, strict=True)]


def _plain(value):
    return value.hex() if isinstance(value, bytes) else value


def _type_name(column):
    entry = column.typeDesc.types[0].primitiveEntry
    # PyHive lacks Hive's newest type.
    name = ttypes.TTypeId._VALUES_TO_NAMES.get(entry.type, "TIMESTAMPLOCALTZ")
    name = name.removesuffix("_TYPE").lower()
    if name.startswith("interval"):  # We send these as strings.
        return "string"
    if not entry.typeQualifiers:
        return name
    sizes = sorted(entry.typeQualifiers.qualifiers.items())
    return f"{name}({','.join(str(size.i32Value) for _, size in sizes)})"
