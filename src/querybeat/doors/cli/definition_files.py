"""Finds and reads the files that `plan`, `apply` and `try` are given."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from querybeat.doors.cli.scripts import read_script
from querybeat.errors import Invalid

SUFFIXES = (".sql", ".hql")


def read_files(paths: Sequence[Path]) -> dict[str, str]:
    """The text of each, by its name."""
    once_each = {file.resolve(): file for path in paths for file in _files(path)}
    return {str(file): read_script(file) for file in once_each.values()}


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := list(_under(path)):
        return found
    raise Invalid(f"There is no .sql file in {path}. Check the path.")


def _under(folder: Path) -> Iterator[Path]:
    """A folder that cannot be read is an error, since pruning would drop what it declares."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise Invalid(f"{folder} cannot be read: {error.strerror}.") from None
    # Hidden entries are editors' and archivers' leftovers, not definitions.
    for entry in (entry for entry in entries if not entry.name.startswith(".")):
        if entry.is_dir():
            yield from _under(entry)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry
