"""Drives an engine adapter as the scheduler does."""

import threading
from concurrent.futures import Future
from contextlib import closing, contextmanager

from querybeat.config import ClusterConfig, StorageConfig
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import EngineSetup, SessionOptions
from querybeat.model.identity import Identity
from querybeat.storage import Storage
from tests.support.network import eventually

ALICE = Identity(user="alice")
AS_ALICE = SessionOptions(identity=ALICE)


def engine_setup(url, lease_seconds=30, **settings):
    return EngineSetup(
        name="reports",
        cluster=ClusterConfig(url=url, **settings),
        data=Storage([], StorageConfig()),
        lease_seconds=lease_seconds,
        workers=16,
    )


def run(engine, script, execution=None, options=AS_ALICE):
    with closing(engine.connect(options)) as session:
        return session.execute(script, execution or Execution())


def check(engine, script):
    with closing(engine.connect(AS_ALICE)) as session:
        session.check(script)


def marked(marker, **settings):
    execution = Execution(**settings)
    execution.marker = marker
    return execution


@contextmanager
def in_background(work, *arguments, **keywords):
    """On a daemon thread, so that a test that fails is not held up by work that never ends."""
    future = Future()

    def perform():
        try:
            future.set_result(work(*arguments, **keywords))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=perform, daemon=True).start()
    yield future
    future.exception(timeout=120)


def cancel(execution, future):
    """Repeat the cancel until the work has ended, and answer its exception."""
    eventually(lambda: execution.cancel() or future.done())
    return future.exception()
