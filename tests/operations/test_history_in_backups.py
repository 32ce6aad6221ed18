"""A backup keeps waits, marks and renames."""

import shutil
from contextlib import closing

import pytest

from querybeat.config.home import Home
from querybeat.service.admin import backup, restore
from querybeat.service.schedules import schedules
from tests.support.operations import TABLES, create, post, spoil
from tests.support.rig import Rig


@pytest.mark.slow
def test_a_restored_node_tells_the_same_past(rig, tmp_path):
    rig.sql(TABLES)
    create(rig, "a", "EVERY HOUR STARTING '2027-01-04 01:00' WITH (catch_up = 'latest')")
    spoil(rig, "a 2027-01-04 03:00:00")
    post(rig, "clusters/default/pause")
    rig.advance(hours=3)
    rig.jump(minutes=5)
    post(rig, "clusters/default/resume")
    rig.settle()
    post(rig, "runs/1/mark_done", note="By hand")
    post(rig, "schedules/a/rename", name="b")
    file = tmp_path / "backup.zip"
    with backup.take(rig.caller()) as taken, file.open("wb") as copy:
        shutil.copyfileobj(taken, copy)

    restore.restore(Home(tmp_path / "restored"), file)

    with closing(Rig(tmp_path / "restored", rig.clock)) as restored:
        query = "SELECT waited_cluster, marked_done_note FROM information_schema.scheduled_runs"
        assert restored.rows(query) == [(300, "By hand")]
        assert restored.rows("SELECT slots FROM information_schema.skipped_slots") == [(2,)]
        assert restored.api.get("schedules/b").json()["health"]["well"]
        assert schedules.versions(restored.caller(), "b")[0].renamed_from == "a"
