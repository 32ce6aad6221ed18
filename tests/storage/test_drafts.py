"""What a killed backup leaves behind."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from querybeat.storage.drafts import draft_folder

KILLED = """
import os, pathlib, signal, sys
from querybeat.storage.drafts import draft_folder
with draft_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "warehouse-1.duckdb").write_text("rows")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.slow
def test_a_starting_node_removes_abandoned_drafts_and_nothing_else(rig):
    home = rig.home.path
    (home / "backup-20270101").mkdir()
    with draft_folder(home) as in_use:
        subprocess.run([sys.executable, "-c", KILLED, home], check=False)
        (left,) = home.glob("*/warehouse-1.duckdb")
        rig.restart()
        assert not left.parent.exists()
        assert in_use.exists()
    assert not in_use.exists()
    assert (home / "backup-20270101").exists()


def test_a_draft_whose_maker_was_killed_before_it_held_the_lock_goes_too(tmp_path):
    with draft_folder(tmp_path) as folder:
        pass
    folder.mkdir()
    with draft_folder(tmp_path) as live:
        assert list(tmp_path.iterdir()) == [live]


def test_makers_side_by_side_never_lose_a_draft_to_each_other(tmp_path):
    def make(number):
        with draft_folder(tmp_path) as folder:
            (folder / "rows").write_text(str(number))
            return (folder / "rows").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(make, range(200))) == list(map(str, range(200)))
    assert list(tmp_path.iterdir()) == []
