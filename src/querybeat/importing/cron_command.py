"""A crontab's command as a shell script that does what cron would do with it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

DEFAULT_SHELL = "/bin/sh"
USER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")

_BEFORE_INPUT = re.compile(r"(?:\\.?|[^\\%])*")
_ESCAPE_OR_PERCENT = re.compile(r"\\.|%")
_LEAVES_A_PROCESS = re.compile(r"(?<!&)&\s*$")


@dataclass(frozen=True, slots=True)
class CronCommand:
    text: str
    standard_input: str | None

    @classmethod
    def read(cls, written: str) -> "CronCommand":
        """The first bare % ends the command. The rest is its input, with % for a new line."""
        before = _BEFORE_INPUT.match(written)
        end = before.end() if before else 0
        given = _unescaped(written[end + 1 :]) if end < len(written) else None
        return cls(_unescaped(written[:end]), given)

    def script(self, variables: Mapping[str, str], user: str) -> str:
        shell = variables.get("SHELL") or DEFAULT_SHELL
        # Bash reads BASH_ENV as it starts, and other shells cannot read the lines below.
        runs_in_place = (
            re.fullmatch(r"/\S+", shell)
            and PurePosixPath(shell).name in ("sh", "bash", "dash")
            and "BASH_ENV" not in variables
        )
        lines = [f"#!{shell if runs_in_place else DEFAULT_SHELL}"]
        if "HOME" not in variables:
            lines.append(f"HOME=~{user}")
        for name, value in {**variables, "SHELL": shell, "LOGNAME": user}.items():
            lines.append(f"export {name}={shlex.quote(value)}")
        lines.append('cd "$HOME" || exit')
        if self.standard_input:
            lines += _input_from(self.standard_input)
        lines.append(self.text if runs_in_place else f'exec "$SHELL" -c {shlex.quote(self.text)}')
        return "\n".join(lines)

    def notes(self) -> Iterator[str]:
        if self.standard_input is not None:
            yield (
                "As in cron, its command ends at the first %, and the rest is its standard input. "
                r"A crontab writes a plain % as \%."
            )
        if r"\\" in self.text:
            yield r"Its \\ is kept, as cronie keeps it. Debian's cron makes it one backslash."
        if _LEAVES_A_PROCESS.search(self.text):
            yield "What it starts with & is ended when its run ends. Remove the &."


def _unescaped(text: str) -> str:
    meanings = {r"\%": "%", "%": "\n"}
    return _ESCAPE_OR_PERCENT.sub(lambda found: meanings.get(found[0], found[0]), text)


def _input_from(text: str) -> list[str]:
    """Cron ends the input with a new line, as a here-document does."""
    lines = text.removesuffix("\n").split("\n")
    end = "INPUT"
    while end in lines:
        end += "_"
    return [f'exec <<"{end}"', *lines, end]
