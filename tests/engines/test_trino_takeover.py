"""A real Trino's queries, passed from one session to the next at every page."""

import uuid
from contextlib import suppress

import pytest

from querybeat.engines.execution import Execution, LeaseLost
from querybeat.engines.protocol import UnknownOutcome
from tests.support.clusters import AS_ALICE
from tests.support.network import eventually

pytestmark = pytest.mark.services


class Relay:
    """Stands for the metastore, and for nodes that each die after so many saves."""

    def __init__(self, engine, script, *, saves, last_is_stored=True):
        self._engine, self._script = engine, script
        self._saves, self._last_is_stored = saves, last_is_stored
        self.position = self.handle = None
        self.pages = []
        self.lives = 0

    def before_sending(self):
        pass

    def save(self, position, handle, page, meanwhile):
        self._saves_left -= 1
        if self._saves_left or self._last_is_stored:
            self.position, self.handle = position, handle
            self.pages += [page] if page else []
        if not self._saves_left:
            raise LeaseLost

    def live(self, *, cancelled=False):
        """The script's result, or None if the node died."""
        self.lives += 1
        self._saves_left = self._saves
        self.execution = execution = Execution()
        execution.bookmarks, execution.cancelled = self, cancelled
        execution.taken_over_at, execution.pages = self.position, tuple(self.pages)
        if self.handle:
            session = self._engine.take_over(AS_ALICE, self.handle)
        else:
            session = self._engine.connect(AS_ALICE)
        with suppress(LeaseLost):
            return session.execute(self._script, execution)

    def finish(self, **options):
        self._saves = -1
        return self.live(**options)


@pytest.fixture
def engine(cluster, trino_server):
    return cluster(trino_server.url, run_as_owner=True)


@pytest.fixture
def schema(trino_server):
    name = f"n_{uuid.uuid4().hex[:8]}"
    for catalog in ("hive", "memory"):
        trino_server.query(f"CREATE SCHEMA {catalog}.{name}")
        trino_server.query(f"CREATE TABLE {catalog}.{name}.t (name varchar)")
    return name


@pytest.mark.parametrize(("saves", "last_is_stored"), [(2, True), (3, False)])
def test_a_death_before_or_after_each_bookmark(engine, trino_server, schema, saves, last_is_stored):
    script = f"""USE hive.{schema}; SET TIME ZONE 'Asia/Tokyo';
        PREPARE later FROM INSERT INTO memory.{schema}.t SELECT current_user || current_timezone();
        START TRANSACTION; INSERT INTO t VALUES 'undone'; ROLLBACK;
        START TRANSACTION; INSERT INTO t VALUES 'kept'; COMMIT; EXECUTE later;
        SELECT orderkey, rpad(comment, 200, '.') FROM tpch.tiny.orders"""
    relay = Relay(engine, script, saves=saves, last_is_stored=last_is_stored)
    result = eventually(relay.live, timeout=280, every=0)

    written = trino_server.query(f"TABLE hive.{schema}.t UNION ALL TABLE memory.{schema}.t")
    assert sorted(written) == [["aliceAsia/Tokyo"], ["kept"]]
    orders = trino_server.query("SELECT orderkey FROM tpch.tiny.orders")
    assert sorted([key] for key, _ in result.rows) == sorted(orders)
    assert len(relay.pages) > 1
    assert relay.lives > 2 * script.count(";")


def committed_unseen(engine, trino_server, schema):
    relay = Relay(engine, f"INSERT INTO memory.{schema}.t VALUES 'once'", saves=2)
    relay.live()
    eventually(lambda: trino_server.query(f"TABLE memory.{schema}.t"), every=0.2)
    return relay


def test_a_cancel_does_not_kill_a_write_that_committed_unseen(engine, trino_server, schema):
    relay = committed_unseen(engine, trino_server, schema)
    assert relay.finish(cancelled=True)
    assert trino_server.ending_of(relay.execution.query_id) == "FINISHED"


def test_a_write_that_was_killed_unseen_is_not_called_failed(engine, trino_server, schema):
    relay = committed_unseen(engine, trino_server, schema)
    engine.cancel_orphan(relay.execution.query_id)
    with pytest.raises(UnknownOutcome, match="USER_CANCELED"):
        relay.finish()
