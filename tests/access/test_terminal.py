"""Users' text never reaches a terminal as a command."""

import json
import sys

import pytest

from querybeat.client.sql import Result
from querybeat.doors.cli.output import print_json
from querybeat.doors.cli.results import Format, print_result

SLY = "a\x1b]0;title\x07\x1b[2J\x9b31m\rb"
RESULT = Result(columns=[SLY], rows=[[SLY]], notices=[SLY], truncated=False)


@pytest.mark.parametrize("form", Format)
def test_every_format_is_text_on_a_terminal(capsys, monkeypatch, form):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    print_result(RESULT, form)
    print_json(RESULT.raw)
    printed = "".join(capsys.readouterr())
    assert "title" in printed
    assert all(char.isprintable() or char == "\n" for char in printed)


def test_a_pipe_gets_the_exact_values(capsys):
    print_result(RESULT, Format.CSV)
    assert capsys.readouterr().out == f'"{SLY}"\r\n' * 2
    print_result(RESULT, Format.JSON)
    assert json.loads(capsys.readouterr().out) == RESULT.raw
