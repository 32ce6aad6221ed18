"""The command line's help and its completion."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from querybeat.doors.cli.contents import TASKS
from querybeat.doors.cli.main import create_cli

pytestmark = pytest.mark.slow


def test_every_command_stands_under_a_task_and_the_first_steps_lead():
    listed = [name for names in TASKS.values() for name in names]
    assert sorted(listed) == sorted(get_command(create_cli()).commands)

    printed = CliRunner().invoke(create_cli(), ["--help"]).output
    assert re.findall(r"^│ (\w[\w-]*) ", printed, re.MULTILINE) == listed
    assert re.search(r"First steps.*\n│ demo .*", printed)


def test_bash_completes_commands_and_flags():
    script = """
        eval "$(querybeat --show-completion bash)"
        COMP_WORDS=(querybeat back); COMP_CWORD=1; _querybeat_completion querybeat
        echo "${COMPREPLY[*]}"
        COMP_WORDS=(querybeat metastore move --t); COMP_CWORD=3; _querybeat_completion querybeat
        echo "${COMPREPLY[*]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path})
    assert printed.split() == [b"backfill", b"backfills", b"backup", b"--to"]
