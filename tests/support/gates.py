"""Commands that run until a test lets them end."""

import shlex

from querybeat.sql.quoting import quote_string

# Hours of work for the embedded engine, so only a cancel ends it.
ENDLESS = "SELECT max(hash(n)) FROM range(100000000000000) t(n)"


def shell(script):
    """The command of a schedule, to follow `AS`."""
    return f"STEPS ((type = 'shell', text = {quote_string(script)}))"


class Gate:
    """A shell command that notes its run, and ends once the gate is open."""

    def __init__(self, folder):
        self._open = folder / "gate-open"
        self._entries = folder / "gate-entries"
        self._entries.touch()
        self.command = shell(
            f"echo $QUERYBEAT_RUN_ID >> {shlex.quote(str(self._entries))}; echo at the gate >&2; "
            f"until [ -e {shlex.quote(str(self._open))} ]; do sleep 0.02; done"
        )

    @property
    def entered(self):
        return [int(line) for line in self._entries.read_text().split()]

    def open(self):
        self._open.touch()
