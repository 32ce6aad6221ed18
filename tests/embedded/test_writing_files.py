"""No rollback takes back a file, so the engine tells the truth about one that it has written."""

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import SessionOptions
from querybeat.storage import Storage
from tests.support.clusters import run


def test_a_cancel_that_comes_after_the_files_is_too_late(rig, monkeypatch):
    rig.sql("CREATE EXTERNAL TABLE t (n int) PARTITIONED BY (day string) LOCATION 't'")
    execution, upload = Execution(), Storage.upload

    def upload_and_cancel(*arguments):
        upload(*arguments)
        execution.cancelled = True

    monkeypatch.setattr(Storage, "upload", upload_and_cancel)
    options = SessionOptions(identity=rig.caller().principal.identity)
    engine = rig.node.engines["default"]
    run(engine, "INSERT INTO t PARTITION (day = 'a') VALUES (1)", execution, options)
    assert rig.rows("SELECT * FROM t") == [(1, "a")]
    assert execution.partly_committed
