"""The values that `--var` and `--var-file` give to `${var:NAME}`."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from dotenv.parser import parse_stream

from querybeat.doors.cli.output import note
from querybeat.doors.cli.scripts import read_script
from querybeat.errors import Invalid

Vars = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="NAME=VALUE", help="Set ${var:NAME}. It wins over --var-file."),
]
VarFiles = Annotated[
    list[Path] | None,
    typer.Option("--var-file", help="A file of NAME=VALUE lines. A later file wins."),
]


def values_of(
    pairs: Sequence[str] | None, files: Sequence[Path] | None, scripts: Iterable[str]
) -> dict[str, str]:
    """A `--var` that no script uses is pointed out, since a slip would let a file's value win."""
    values: dict[str, str] = {}
    for file in files or ():
        values |= _read(file)
    text = "\n".join(scripts) if pairs else ""
    for pair in pairs or ():
        name, has_value, value = pair.partition("=")
        if not has_value:
            raise Invalid(f"--var {pair} has no value. Write --var {pair}=VALUE.")
        name = name.strip()
        values[name] = value
        if f"${{var:{name}}}" not in text:
            note(f"Note: no file uses ${{var:{name}}}.")
    return values


def _read(file: Path) -> dict[str, str]:
    values: dict[str, str] = {}
    for entry in parse_stream(io.StringIO(read_script(file))):
        written = entry.original.string
        line = entry.original.line + written.count("\n", 0, len(written) - len(written.lstrip()))
        # The line itself is not shown, since it may hold a secret.
        if entry.error or (entry.key and entry.value is None):
            raise Invalid(
                f"{file}, line {line}: write NAME=VALUE. "
                "A value that starts with a quote must end with it."
            )
        if entry.key is None or entry.value is None:
            continue
        if values.setdefault(entry.key, entry.value) != entry.value:
            raise Invalid(f"{file}, line {line}: {entry.key} has another value above. Keep one.")
    return values
