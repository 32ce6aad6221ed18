"""Takes in what a process prints, in bounded memory."""

import io

from querybeat import limits
from querybeat.engines.execution import Execution
from querybeat.model.result import Column, Result

_LONGEST_LOG_LINE = 64 * 1024
_SHOWN_ON_FAILURE = 64 * 1024


class Output:
    """Standard output becomes the result, and standard error the log."""

    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._stdout = bytearray()
        self._unfinished_line = b""
        self.last_error = ""

    def add_stdout(self, data: bytes) -> None:
        room = self._execution.max_bytes + 1 - len(self._stdout)  # One more shows the overflow.
        self._stdout += data[:room]

    def add_stderr(self, data: bytes) -> None:
        """Empty data is the end."""
        pending = self._unfinished_line + data
        cut = pending.rfind(b"\n") + 1
        if not data or len(pending) - cut > _LONGEST_LOG_LINE:
            cut = len(pending)
        self._unfinished_line = pending[cut:]
        if text := _text(pending[:cut]):
            self._execution.log(text)
            last_line = text.strip().rpartition("\n")[2].strip()
            self.last_error = last_line[: limits.ERROR_CHARS] or self.last_error

    def log_stdout(self) -> None:
        """A failed run has no result, and what it printed may say why it failed."""
        if self._stdout:
            self._execution.log(f"Standard output:\n{_text(self._stdout[-_SHOWN_ON_FAILURE:])}")

    def result(self) -> Result:
        max_bytes = self._execution.max_bytes
        lines = io.BytesIO(self._stdout[:max_bytes])
        rows = tuple(
            (_text(line).removesuffix("\n").removesuffix("\r"),)
            for _, line in zip(range(self._execution.max_rows), lines, strict=False)
        )
        truncated = len(self._stdout) > max_bytes or bool(lines.read(1))
        return Result(columns=(Column("output"),), rows=rows, truncated=truncated)


def _text(data: bytes | bytearray) -> str:
    return data.decode(errors="replace").replace("\0", "\ufffd")  # PostgreSQL stores no NUL.
