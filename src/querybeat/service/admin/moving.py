"""Moves a SQLite metastore to PostgreSQL, in one transaction, while no node runs."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from querybeat.config import Config, loading
from querybeat.config.home import Home
from querybeat.errors import Invalid
from querybeat.metastore import Metastore, Transaction, audit, copying, migrations, users
from querybeat.metastore.copying import Source
from querybeat.model.audit import AuditFilter
from querybeat.model.user import ADMIN
from querybeat.service.admin import restore
from querybeat.storage.drafts import draft_folder

_ACTION = "metastore.move"


@dataclass(frozen=True, slots=True)
class Moved:
    file: Path
    rows: dict[str, int]  # By table.
    already: bool  # An earlier command moved this very content.
    with_nul: Sequence[str]  # Columns in which U+FFFD stands for a NUL.
    unnamed_warehouse: bool  # The embedded cluster exists only by SQLite's default.


def move(home: Home, url: str) -> Moved:
    if not url.startswith(("postgresql://", "postgres://")):
        raise Invalid("--to takes a PostgreSQL database, as postgresql://user@host/database.")
    config = loading.load(home)
    file = _sqlite_file(home, config)
    if not file.is_file():
        raise Invalid(
            f"There is no SQLite metastore at {file}. Give --home the folder of its node, "
            "with the querybeat.toml that the node used."
        )
    with closing(Metastore(url)) as target, copying.alone_with(file) as old:
        with target.read() as tx:
            copying.require_utf8(tx)
        with _upgraded_draft(old, file.parent) as source:
            rows, already = _copy(source, target, file)
        _note_beside(file).write_text(
            "This metastore was moved to PostgreSQL. "
            "A node that starts on it all the same pauses every schedule.\n"
        )
    unnamed = home.warehouse.exists() and not loading.names_default_cluster(home)
    return Moved(file, rows, already, sorted(source.with_nul), unnamed)


def _sqlite_file(home: Home, config: Config) -> Path:
    """The configuration may name PostgreSQL already."""
    is_sqlite = config.metastore.startswith("sqlite")
    return restore.file_of(config.metastore) if is_sqlite else home.metastore


@contextmanager
def _upgraded_draft(old: sqlite3.Connection, folder: Path) -> Iterator[Source]:
    """The old file keeps its schema, so that its own release still opens it."""
    with draft_folder(folder) as scratch:
        draft = scratch / "metastore.sqlite"
        try:
            with closing(sqlite3.connect(draft)) as copy:
                old.backup(copy)
        except sqlite3.Error as error:
            raise Invalid(
                f"The metastore could not be copied within {folder}: {error}. "
                "A move needs free room there for its size."
            ) from None
        with closing(Metastore(f"sqlite:///{draft}")) as store:
            migrations.upgrade(store)
            with store.read() as tx:
                yield Source(tx)


def _copy(source: Source, target: Metastore, file: Path) -> tuple[dict[str, int], bool]:
    tallies = source.tallies()
    rows = {table.name: tally.rows for table, tally in tallies.items()}
    checksum = sum(tally.checksum for tally in tallies.values()) % 2**128
    receipt = f"{sum(rows.values()):,} rows, checksum {checksum:032x}"
    with migrations.upgrading(target) as tx:
        copying.reserve(tx)
        if _has_receipt(tx, receipt):
            return rows, True
        if users.generation(tx) > 0:
            raise Invalid(
                "That database holds a metastore which is no copy of this one as it is now, "
                "and a move overwrites nothing. Give --to an empty database."
            )
        copying.copy(source, tallies, tx)
        now = target.now()
        audit.append(
            tx, at=now, user=ADMIN, door="cli", action=_ACTION, target=str(file), detail=receipt
        )
    return rows, False


def _has_receipt(tx: Transaction, receipt: str) -> bool:
    return any(each.detail == receipt for each in audit.search(tx, AuditFilter(action=_ACTION), 1))


def pause_if_moved(home: Home) -> str | None:
    """Before a node starts. Slots may have run since, as after a backup. Returns a warning."""
    config = loading.load(home)
    file = restore.file_of(config.metastore)
    if not (config.metastore.startswith("sqlite") and _note_beside(file).exists()):
        return None
    with closing(Metastore(config.metastore)) as store:
        restore.make_safe(store, config, "metastore.return")
    _note_beside(file).unlink()
    return (
        f"{file} was moved to PostgreSQL, where slots may have run since, so every schedule here "
        "is paused. To use PostgreSQL, set `metastore` in querybeat.toml and restart. "
        "To stay on this file, run `querybeat resume --restored`."
    )


def _note_beside(file: Path) -> Path:
    return file.with_name(f"{file.name}.moved")
