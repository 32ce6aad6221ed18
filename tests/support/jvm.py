"""What the Java servers that the tests start have in common."""

import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.network import eventually, free_port


class JavaServer:
    """A server on a free loopback port. Its data outlives `stop`, until `remove`."""

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"querybeat-{type(self).__name__.lower()}-"))
        self.log = self.folder / "log"
        self._process = None

    def write_launcher(self, arguments, environment):
        """Set `command`: it runs the server in the foreground from anywhere, under its own pid."""
        settings = [f"{name}={value}" for name, value in environment.items()]
        line = shlex.join(["env", *settings, *map(str, arguments)])
        script = self.folder / "launch.sh"
        script.write_text(f"cd {shlex.quote(str(self.folder))} && exec {line} >>log 2>&1\n")
        self.command = ["/bin/sh", str(script)]

    def is_ready(self):
        raise NotImplementedError

    def start(self):
        self._process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL)
        eventually(lambda: self._process.poll() is not None or self.is_ready(), 240, every=0.5)
        assert self._process.poll() is None, self.log.read_text()[-3000:]

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def serving(self):
        """The body of a fixture."""
        try:
            self.start()
            yield self
        finally:
            self.remove()
