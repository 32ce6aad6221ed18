"""Runs a process command to its end, and the commands that resume, suspend and scale a cluster."""

import errno
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from querybeat import limits
from querybeat.config import ClusterConfig
from querybeat.engines.execution import Execution
from querybeat.engines.process import launch
from querybeat.engines.process.group import ProcessGroup
from querybeat.engines.process.output import Output
from querybeat.engines.process.scratch import Scratch
from querybeat.engines.protocol import Cancelled, StatementFailed
from querybeat.errors import Unavailable
from querybeat.model.command import Step
from querybeat.model.result import Result
from querybeat.storage import Storage

_TICK_SECONDS = 0.05
_GRACE_SECONDS = 3  # From SIGTERM to SIGKILL.
_DRAIN_SECONDS = 1
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)


def run_process(
    step: Step,
    execution: Execution,
    *,
    cluster: ClusterConfig,
    scripts: Storage,
    variables: Mapping[str, str],
) -> Result:
    """Raises StatementFailed, Cancelled, or what `check_process` and `scripts` raise."""
    launch.check_process(step, cluster)
    with (
        _unsent_on_shortage(execution),
        tempfile.TemporaryDirectory(prefix="querybeat-run-", ignore_cleanup_errors=True) as root,
    ):
        scratch = Scratch(Path(root), scripts)
        for location in step.files:
            scratch.add_file(location)
        for location in step.archives:
            scratch.add_archive(location)
        environment = {**_clean_environment(scratch.work), **cluster.environment, **variables}
        result = Result()
        for command in launch.commands(step, cluster, scratch):
            result = _run(command, scratch, environment, execution)
        return result


@contextmanager
def _unsent_on_shortage(execution: Execution) -> Iterator[None]:
    """A program that the node had no room to start has done nothing, and can wait its turn."""
    try:
        yield
    except OSError as error:
        if execution.sent or not _is_shortage(error):
            raise
        raise Unavailable(f"The node cannot start a program now: {error.strerror}.") from None


def _is_shortage(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in _SHORTAGES


def _run(
    command: Sequence[str], scratch: Scratch, environment: Mapping[str, str], execution: Execution
) -> Result:
    if execution.cancelled:
        raise Cancelled("Cancelled before the program started.")
    execution.check_lease()
    output = Output(execution)
    with closing(ProcessGroup(scratch.root)) as group:
        try:
            process = group.start(command, scratch.work, environment)
        except (OSError, ValueError) as error:
            if _is_shortage(error) and not execution.sent:
                raise
            raise _cannot_start(command, error) from None
        execution.note_sent()
        was_stopped = _follow(process, group, output, execution)
    if process.returncode == 0 and not was_stopped:
        return output.result()
    output.log_stdout()
    if was_stopped:
        raise Cancelled("The program was stopped.")
    raise _failure(command, process.returncode, output.last_error)


def _follow(
    process: subprocess.Popen[bytes], group: ProcessGroup, output: Output, execution: Execution
) -> bool:
    """Pass on what it prints until it exits. True if we stopped it."""
    assert process.stdout
    assert process.stderr
    kill_at = None
    with selectors.PollSelector() as pipes:  # Unlike epoll, it needs no descriptor of its own.
        pipes.register(process.stdout, selectors.EVENT_READ, output.add_stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, output.add_stderr)
        while process.poll() is None:
            if execution.cancelled and kill_at is None:
                group.send(signal.SIGTERM)
                kill_at = time.monotonic() + _GRACE_SECONDS
            if kill_at is not None and time.monotonic() > kill_at:
                process.kill()
            if pipes.get_map():
                _read_some(pipes)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK_SECONDS)
        group.send(signal.SIGKILL)
        # A child that left the group may keep the pipes open, so the wait for their end is bounded.
        give_up_at = time.monotonic() + _DRAIN_SECONDS
        while pipes.get_map() and _read_some(pipes) and time.monotonic() < give_up_at:
            pass
    output.add_stderr(b"")
    return kill_at is not None


def _read_some(pipes: selectors.BaseSelector) -> bool:
    ready = pipes.select(_TICK_SECONDS)
    for pipe, _ in ready:
        if data := os.read(pipe.fd, 1024 * 1024):
            pipe.data(data)
        else:
            pipes.unregister(pipe.fd)
    return bool(ready)


def run_program(
    argv: Sequence[str], environment: Mapping[str, str], timeout_seconds: float
) -> None:
    """Run an operator's command. A daemon that it starts lives on, unless the command times out."""
    # A file, not a pipe: a daemon would keep a pipe open, and die on it once we close our end.
    with tempfile.TemporaryFile("a+b") as printed:
        try:
            process = subprocess.Popen(
                argv,
                env={**_clean_environment(Path.home()), **environment},
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise _cannot_start(argv, error) from None
        try:
            process.wait(timeout_seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise StatementFailed(
                f"{argv[0]} did not finish within {timeout_seconds:g} seconds, and was stopped."
            ) from None
        if process.returncode:
            printed.seek(max(0, printed.seek(0, os.SEEK_END) - limits.ERROR_CHARS))
            tail = printed.read(limits.ERROR_CHARS).decode(errors="replace")
            raise _failure(argv, process.returncode, tail.strip().rpartition("\n")[2])


def _clean_environment(home: Path) -> dict[str, str]:
    """The node's own variables hold its secrets, so none is passed on but these."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LANG": os.environ.get("LANG", "C.UTF-8"),
        "HOME": str(home),
    }


def _cannot_start(command: Sequence[str], error: Exception) -> StatementFailed:
    return StatementFailed(f"Cannot start {command[0]}: {getattr(error, 'strerror', error)}.")


def _failure(command: Sequence[str], code: int, last_line: str) -> StatementFailed:
    ending = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
    return StatementFailed(f"{Path(command[0]).name} {ending}{last_line and ': '}{last_line}")
