"""Files that are written: whole or not at all, and as other programs expect them."""

import shutil
from contextlib import closing
from dataclasses import replace
from itertools import groupby

import pytest

from querybeat.config import StorageConfig
from querybeat.engines.embedded import EmbeddedEngine
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import SessionOptions, StatementFailed
from querybeat.storage import Storage, StorageError
from querybeat.warehouse.files.swaps import Swaps
from tests.support.clusters import engine_setup, run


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


def open_engine(home):
    storage = Storage([str(home / "data")], StorageConfig())
    setup = replace(engine_setup("duckdb:///"), data=storage)
    return closing(EmbeddedEngine(home / "warehouse.duckdb", setup))


OVERWRITE = """FROM (SELECT 3 AS n, 'a' AS day UNION ALL SELECT 4, 'b') AS new
    INSERT OVERWRITE TABLE t PARTITION (day) SELECT n, day
    INSERT OVERWRITE DIRECTORY 'out' SELECT n"""
EVERYTHING = "SELECT n FROM t UNION ALL SELECT n FROM exported ORDER BY n"


def on_disk(home):
    files = (home / "data").rglob("*")
    texts = (file.read_text() for file in files if file.is_file())
    return sorted(int(line) for text in texts for line in text.split())


@pytest.mark.services
def test_a_crash_at_any_step_of_an_overwrite_leaves_the_old_rows_or_the_new(tmp_path, monkeypatch):
    """A copy of the home folder before a step is what `kill -9` would leave there."""
    home, crashes = tmp_path / "home", []

    def copying_first(step):
        def copy_and_go_on(*arguments, **keywords):
            crashes.append(shutil.copytree(home, tmp_path / f"crash{len(crashes)}"))
            return step(*arguments, **keywords)

        return copy_and_go_on

    with open_engine(home) as engine, monkeypatch.context() as patch:
        run(
            engine,
            """CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (day STRING) LOCATION 't';
            CREATE EXTERNAL TABLE exported (n INT) LOCATION 'out';
            INSERT INTO t PARTITION (day = 'a') VALUES (1);
            INSERT OVERWRITE DIRECTORY 'out' SELECT 2""",
        )
        for owner, name in [(Storage, "upload"), (Storage, "delete"), (Storage, "write")]:
            patch.setattr(owner, name, copying_first(getattr(owner, name)))
        patch.setattr(Swaps, "settle", copying_first(Swaps.settle))
        run(engine, OVERWRITE)

    outcomes = []
    for crash in crashes:
        shutil.rmtree(home)
        crash.rename(home)
        with open_engine(home) as engine:
            outcomes.append([n for (n,) in run(engine, EVERYTHING).rows])
        assert on_disk(home) == outcomes[-1]
        assert (home / "data/out/_SUCCESS").exists()
    assert [rows for rows, _ in groupby(outcomes)] == [[1, 2], [3, 3, 4, 4]]


def test_old_files_that_cannot_be_removed_are_not_read_and_go_later(tmp_path, monkeypatch):
    def refuse(storage, location):
        raise StorageError("The store is down.")

    with open_engine(tmp_path) as engine:
        run(engine, "CREATE EXTERNAL TABLE t (n INT) LOCATION 't'; INSERT INTO t VALUES (1)")
        monkeypatch.setattr(Storage, "delete", refuse)
        with pytest.raises(StatementFailed, match="rows are written.*store is down"):
            run(engine, "INSERT OVERWRITE TABLE t VALUES (2)")
    with open_engine(tmp_path) as engine:
        assert (run(engine, "SELECT n FROM t").rows, on_disk(tmp_path)) == (((2,),), [1, 2])
        monkeypatch.undo()
        run(engine, "INSERT INTO t VALUES (3)")
    assert on_disk(tmp_path) == [2, 3]


@pytest.mark.parametrize(
    ("options", "as_spark_wrote_it"),
    [
        ("", '1,"a,b"\n2,"say \\"hi\\" C:\\\\x"\n3,""\n4,\n5,C:\\x\n'),
        (
            """OPTIONS (header true, sep ';', 'nullValue' = 'NA', escape '"')""",
            'n;s\n1;a,b\n2;"say ""hi"" C:\\x"\n3;""\n4;NA\n5;C:\\x\n',
        ),
    ],
)
def test_a_directory_using_csv_is_sparks(shared_rig, options, as_spark_wrote_it):
    rows = r"""(1, 'a,b'), (2, 'say "hi" C:\\x'), (3, ''), (4, NULL), (5, ' C:\\x ')"""
    shared_rig.sql(
        f"INSERT OVERWRITE DIRECTORY 'out' USING csv {options} "
        f"SELECT * FROM (VALUES {rows}) AS given(n, s)"
    )
    (file,) = (shared_rig.home.data / "out").glob("*.csv")
    assert file.read_text() == as_spark_wrote_it
