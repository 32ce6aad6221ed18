"""An import as the SQL that `plan` and `apply` read. What did not translate is in comments."""

from typing import Any

from querybeat.importing.entry import Entry, Import
from querybeat.sql import grammar, variables

_HEADING = """\
Imported from {source}.
Each schedule is DISABLED, and with catch_up = 'none' it runs no slot that it has missed.
To move a job, stop it at its source, remove its DISABLED here, and apply this file again."""


def as_json(imported: Import, *, warnings: list[str]) -> dict[str, Any]:
    """The SQL, and beside it the report that its comments hold. `warnings` are not in the SQL."""
    jobs = [
        {
            "place": entry.place,
            "name": None if entry.problem else entry.name,
            "notes": entry.notes,
            "left_out": entry.problem,
        }
        for entry in imported.entries
    ]
    return {"sql": as_sql(imported), "notes": imported.notes, "jobs": jobs, "warnings": warnings}


def as_sql(imported: Import) -> str:
    heading = [_HEADING.format(source=imported.source), *_as_notes(imported.notes)]
    parts = [_as_comment(*heading), *map(_entry, imported.entries)]
    return variables.escaped("\n".join(parts))


def _entry(entry: Entry) -> str:
    statement = ""
    if entry.definition:
        create = grammar.render_create(
            entry.name, entry.definition, owner=entry.owner, enabled=False
        )
        statement = f"{create};\n"
    notes = _as_notes(entry.notes)
    if entry.problem is None:
        return _as_comment(f"From {entry.place}.", entry.comment, *notes) + statement
    reason = f"LEFT OUT, {entry.place}: {entry.problem}"
    return _as_comment(reason, entry.comment, *notes, statement or entry.original)


def _as_notes(notes: list[str]) -> list[str]:
    return [f"Note: {note}" for note in notes]


def _as_comment(*texts: str) -> str:
    lines = (line for text in texts for line in text.splitlines())
    return "".join(f"-- {_visible(line)}".rstrip() + "\n" for line in lines)


def _visible(line: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in line)
