"""Puts finished files into folders. Nothing in a folder changes until every new file is ready."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from querybeat.engines.protocol import StatementFailed
from querybeat.storage import StorageError, StoredFile
from querybeat.storage.backend import is_hidden
from querybeat.warehouse.bookkeeping import MARKERS
from querybeat.warehouse.catalog import Field, Layout
from querybeat.warehouse.duck import literal, unique_name
from querybeat.warehouse.files import printing
from querybeat.warehouse.files.columnar import PROLEPTIC
from querybeat.warehouse.files.formats import codec_of, require_file_format
from querybeat.warehouse.files.locations import overlap
from querybeat.warehouse.files.swaps import Swap
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.work import Work

SUCCESS = "_SUCCESS"


class Draft(NamedTuple):
    """A finished file in the scratch folder, and where it is to go."""

    path: Path
    suffix: str
    folder: str
    overwrite: bool
    table_id: str | None  # None for INSERT OVERWRITE DIRECTORY, which leaves `_SUCCESS`.


def draft_file(work: Work, rows: str, columns: Sequence[Field], layout: Layout) -> tuple[Path, str]:
    """Write these columns of a query. Answers the file, and the suffix that it should have."""
    require_file_format(layout)
    path = work.scratch_file()
    if layout.is_text:
        return path, printing.write_text(work, path, rows, columns, layout)
    codec = codec_of(layout)
    values = ", ".join(f"CAST({c.sql} AS {c.duckdb_type}) AS {c.sql}" for c in columns)
    count = work.change(
        f"COPY (SELECT {values} FROM ({rows})) TO {literal(str(path))} (FORMAT parquet, "
        f"COMPRESSION {codec if layout.format == 'PARQUET' else 'snappy'}, "
        f"KV_METADATA {{'{PROLEPTIC}': 'true'}})"
    )
    work.count_rows(count)
    if layout.format == "PARQUET":
        return path, ".parquet"
    from querybeat.warehouse.files import orc

    converted = work.scratch_file()
    orc.from_parquet(path, converted, codec)
    return converted, ".orc"


def publish(work: Work, drafts: Sequence[Draft]) -> None:
    """New files go in now. Once the transaction commits the old ones go, and `_SUCCESS` comes."""
    if not drafts:
        return
    storage, folders = work.warehouse.storage, tuple(draft.folder for draft in drafts)
    _keep_readers_out(work, folders)
    work.warehouse.swaps.clear(folders)
    swap = Swap(
        folders=folders,
        new=tuple(f"{d.folder}/000000_0_{unique_name()}{d.suffix}" for d in drafts),
        old=tuple(file for draft in drafts if draft.overwrite for file in _replaced(work, draft)),
        flags=tuple(f"{draft.folder}/{SUCCESS}" for draft in drafts if draft.table_id is None),
    )
    work.check_cancel()
    work.execution.check_lease()
    if not all(draft.overwrite for draft in drafts):
        work.after_commit.append(work.execution.note_committed)
    _begin(work, swap)
    for flag in swap.flags:
        storage.delete(flag)
    for draft, location in zip(drafts, swap.new, strict=True):
        work.check_cancel()
        storage.upload(draft.path, location)
    work.wrote_files = True


def remove_on_commit(work: Work, folder: str, locations: Collection[str]) -> None:
    files = [file for file in work.warehouse.swaps.files(folder) if file.location in locations]
    _begin(work, Swap(folders=(folder,), old=tuple(files)))


def _keep_readers_out(work: Work, folders: Sequence[str]) -> None:
    """Until the transaction ends. They are those of every table that lies on these folders."""
    claims = [Claim(folder) for folder in folders]
    for table in work.catalog.external_tables:
        places = (table.location, *table.outposts)
        if any(overlap(folder, place) for folder in folders for place in places):
            claims.append(Claim(table.id))
    work.until_end.enter_context(work.warehouse.file_locks.holding(claims, work.execution))


def _begin(work: Work, swap: Swap) -> None:
    swaps = work.warehouse.swaps

    def settle() -> None:
        if not work.committed:
            with suppress(StorageError):  # The first failure is the one to report.
                swaps.settle(swap, committed=False)
            return
        try:
            swaps.settle(swap, committed=True)
        except StorageError as error:
            raise StatementFailed(
                f"The rows are written, but {swap.folders[0]} is not tidied up. {error} "
                "Querybeat reads only the new files, and tries again when the node starts or the "
                "folder is next written. Until then other programs see the old files too."
            ) from None

    work.change(f"INSERT INTO {MARKERS} VALUES ('{swap.marker}', now())")
    work.until_end.callback(settle)
    swaps.begin(swap)


def _replaced(work: Work, draft: Draft) -> list[StoredFile]:
    found = work.warehouse.storage.files(draft.folder, recursive=True)
    if any(file.location == draft.folder for file in found):
        raise StatementFailed(f"{draft.folder} is a file. Only a folder can be overwritten.")
    return [f for f in found if not (draft.table_id and is_hidden(f.location, draft.folder))]
