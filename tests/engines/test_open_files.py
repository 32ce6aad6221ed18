import errno
import subprocess

import pytest

from tests.support.gates import shell


@pytest.mark.parametrize("failing_call", [0, 1], ids=["watchdog", "program"])
def test_a_program_waits_its_turn_when_the_node_has_no_descriptors(rig, monkeypatch, failing_call):
    start, calls = subprocess.Popen, iter(range(100))

    def popen(*arguments, **options):
        if next(calls) == failing_call:
            raise OSError(errno.EMFILE, "Too many open files")
        return start(*arguments, **options)

    rig.sql(f"CREATE SCHEDULED QUERY q CRON '0 0 2 * * ?' AS {shell('true')}")
    monkeypatch.setattr(subprocess, "Popen", popen)
    rig.advance(hours=2)
    assert rig.states("q") == ["queued"]
    rig.advance(seconds=1)
    assert rig.states("q") == ["succeeded"]
