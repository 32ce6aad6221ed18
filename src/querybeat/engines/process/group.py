"""A process group that cannot outlive the node, not even after `kill -9`."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# It leads the group and reads a pipe that only the node holds. The pipe ends when the node does.
_WATCHDOG = """
trap '' TERM HUP INT
read -r _
kill -s TERM 0
sleep 1
rm -rf -- "$1"
kill -s KILL 0
"""


class ProcessGroup:
    def __init__(self, scratch: Path) -> None:
        self._members: list[subprocess.Popen[bytes]] = []
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "querybeat-watchdog", scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.environ.get("PATH", os.defpath)},
            process_group=0,
        )

    def start(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            process_group=self._watchdog.pid,
        )
        self._members.append(process)
        return process

    def send(self, number: signal.Signals) -> None:
        """The group's id is ours until `close` reaps the watchdog, so no stranger is hit."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, number)

    def close(self) -> None:
        self.send(signal.SIGKILL)
        for process in (*self._members, self._watchdog):
            with process:  # Closes its pipes and reaps it.
                process.kill()  # It may have left the group.
