"""Writes rows as files. Nothing in a folder changes until every new file is ready."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from querybeat.engines.protocol import StatementFailed
from querybeat.storage import Storage, StorageError
from querybeat.storage.backend import is_hidden
from querybeat.warehouse.catalog import Field, Layout, data_type
from querybeat.warehouse.duck import literal, unique_name
from querybeat.warehouse.files import fields, text
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.work import Work

SUCCESS = "_SUCCESS"
_ROWS_PER_FETCH = 10_000


class Draft(NamedTuple):
    """A finished file in the scratch folder, and where it is to go."""

    path: Path
    suffix: str
    folder: str
    overwrite: bool
    table_id: str | None  # None for INSERT OVERWRITE DIRECTORY, which leaves `_SUCCESS`.


def draft_file(work: Work, rows: str, columns: Sequence[Field], layout: Layout) -> tuple[Path, str]:
    """Write these columns of a query. Answers the file, and the suffix that it should have."""
    path = work.scratch_file()
    if layout.format == "PARQUET":
        names = ", ".join(column.sql for column in columns)
        work.change(f"COPY (SELECT {names} FROM ({rows})) TO {literal(str(path))} (FORMAT parquet)")
        return path, ".parquet"
    printed = (fields.printed(column.sql, data_type(column.type), layout) for column in columns)
    work.start(f"SELECT {', '.join(printed)} FROM ({rows})")
    try:
        with path.open("w", encoding=layout.encoding, newline="") as file:
            text.write_rows(file, [[c.name for c in columns]] * layout.header_lines, layout)
            text.write_rows(file, _fetched(work), layout)
            file.write("\n" * layout.footer_lines)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise StatementFailed(f"{character!r} cannot be written as {layout.encoding}.") from None
    return path, ""


def publish(work: Work, drafts: Sequence[Draft]) -> None:
    """New files first, then the old ones go, and `_SUCCESS` comes last."""
    if not drafts:
        return
    storage = work.warehouse.storage
    claims = [Claim(draft.table_id or draft.folder) for draft in drafts]
    flags = [f"{draft.folder}/{SUCCESS}" for draft in drafts if draft.table_id is None]
    with work.warehouse.file_locks.holding(claims, work.execution):
        old = [file for draft in drafts if draft.overwrite for file in _replaced(storage, draft)]
        work.check_cancel()
        work.execution.check_lease()
        uploaded: list[str] = []
        try:
            for flag in flags:
                storage.delete(flag)
            for draft in drafts:
                work.check_cancel()
                uploaded.append(f"{draft.folder}/000000_0_{unique_name()}{draft.suffix}")
                storage.upload(draft.path, uploaded[-1])
        except BaseException:
            with suppress(StorageError):  # The first failure is the one to report.
                for location in uploaded:
                    storage.delete(location)
                for flag in set(flags).intersection(old):
                    storage.write(flag, b"")
            raise
        work.wrote_files = True
        if not all(draft.overwrite for draft in drafts):
            work.execution.note_committed()
        for location in old:
            storage.delete(location)
        for flag in flags:
            storage.write(flag, b"")


def _replaced(storage: Storage, draft: Draft) -> list[str]:
    found = [file.location for file in storage.files(draft.folder, recursive=True)]
    if draft.folder in found:
        raise StatementFailed(f"{draft.folder} is a file. Only a folder can be overwritten.")
    return [file for file in found if not (draft.table_id and is_hidden(file, draft.folder))]


def _fetched(work: Work) -> Iterator[tuple[str, ...]]:
    while rows := work.cursor.fetchmany(_ROWS_PER_FETCH):
        work.check_cancel()
        yield from rows
