"""External tables that the release made, in a home that is gone. `as_released.py` shows them."""

import gzip
from contextlib import closing
from pathlib import Path

import pytest

from querybeat.errors import Denied, QuerybeatError
from tests.support.rig import START, HandClock, Rig, at, write_configuration

STORED = Path(__file__).parent / "release/external.duckdb.gz"
FILES = {"data/flat/a": "04/01/2027,x,y\n", "daily/day=mon/a": "1\n", "outpost/a": "2\n"}


def test_they_follow_their_files_and_their_properties_take_effect(tmp_path):
    write_configuration(tmp_path)
    (tmp_path / "warehouse.duckdb").write_bytes(gzip.decompress(STORED.read_bytes()))
    with closing(Rig(tmp_path, HandClock(at(START)))) as rig:
        with pytest.raises(Denied, match="copy them.*SET LOCATION"):
            rig.sql("SELECT * FROM flat")
        for name, text in FILES.items():
            (file := rig.home.data / name).parent.mkdir(parents=True)
            file.write_text(text)
        rig.restart()

        assert rig.rows("SELECT * FROM daily ORDER BY n") == [(1, "mon"), (2, "tue")]
        flat = rig.sql("SELECT * FROM flat")
        assert flat.rows == (("2027-01-04 00:00:00", "x,y"),)
        named = [notice.split("'")[1] for notice in flat.notices]
        assert named == ["partition.retention.period", "parquet.column.index.access"]
        with pytest.raises(QuerybeatError, match="immutable"):
            rig.sql("INSERT INTO flat VALUES (NULL, 'z')")
