"""ADD PARTITION, DROP PARTITION, a partition's SET LOCATION, and MSCK."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import Denied
from querybeat.model.result import Result
from querybeat.storage.roots import is_remote
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Kind, Name, Privilege, Table
from querybeat.warehouse.files import locations
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.partitions import Partition, Spec
from querybeat.warehouse.statements.base import DONE, OnTable, require_kind
from querybeat.warehouse.statements.columns import read_spec
from querybeat.warehouse.statements.creating import claimed_location
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.statements.settings import ignores_missing
from querybeat.warehouse.work import Work

_NAMED_IN_NOTICE = 10


class OnPartitions(OnTable):
    redefines = False

    def table(self, work: Work, privilege: Privilege) -> Table:
        table = work.table(self.name)
        work.rights.require_to_maintain(table, privilege)
        require_kind(table, "changing partitions", Kind.MANAGED, Kind.EXTERNAL)
        partitions.require_partitioned(table)
        return table


@dataclass(frozen=True)
class AddPartitions(OnPartitions):
    name: Name
    if_not_exists: bool
    wanted: Sequence[tuple[Spec, str | None]]

    @classmethod
    def read(cls, reader: Reader, name: Name) -> "AddPartitions":
        if_not_exists = bool(reader.accept("IF NOT EXISTS"))
        wanted: list[tuple[Spec, str | None]] = []
        while not wanted or not reader.at_end:
            reader.expect("PARTITION")
            spec = read_spec(reader)
            wanted.append(
                (spec, reader.string("a location") if reader.accept("LOCATION") else None)
            )
            reader.accept(",")
        return cls(name, if_not_exists, wanted)

    def run(self, work: Work) -> Result:
        table = self.table(work, Privilege.INSERT)
        narrowest = self.wanted[0][0] if len(self.wanted) == 1 else ()
        known = {partition.key for partition in partitions.matching(work, table, narrowest)}
        added = []
        for spec, location in self.wanted:
            key = partitions.whole_key(work, table, spec)
            if key not in known:
                known.add(key)
                added.append(_placed(work, table, partitions.new(table, key), location))
            elif not self.if_not_exists:
                raise StatementFailed(
                    f"The partition {partitions.name_of(table, key)} already exists. "
                    "Write ADD IF NOT EXISTS to allow that."
                )
        partitions.add(work, table, added)
        _note_outposts(work, table, added)
        return DONE


@dataclass(frozen=True)
class MovePartition(OnPartitions):
    name: Name
    spec: Spec
    location: str

    def run(self, work: Work) -> Result:
        table = self.table(work, Privilege.ALTER)
        key = partitions.whole_key(work, table, self.spec)
        if not partitions.matching(work, table, self.spec):
            raise partitions.missing(table)
        moved = _placed(work, table, Partition(key), self.location)
        partitions.drop(work, table, self.spec)
        partitions.add(work, table, [moved])
        _note_outposts(work, table, partitions.matching(work, table), afresh=True)
        return DONE


@dataclass(frozen=True)
class DropPartitions(OnPartitions):
    """As in Hive, a partition that does not exist is by default no error."""

    name: Name
    specs: Sequence[Spec]
    if_exists: bool

    @classmethod
    def read(cls, reader: Reader, name: Name) -> "DropPartitions":
        def spec() -> Spec:
            reader.expect("PARTITION")
            terms = read_spec(reader)
            if any(term.operator is None for term in terms):
                raise StatementFailed("Give each column in DROP PARTITION a value to compare with.")
            return terms

        if_exists = bool(reader.accept("IF EXISTS"))
        specs = reader.several(spec)
        reader.accept("PURGE")
        return cls(name, specs, if_exists)

    def run(self, work: Work) -> Result:
        table = self.table(work, Privilege.DELETE)
        for spec in self.specs:
            if not (self.if_exists or work.rehearsal or partitions.matching(work, table, spec)):
                if not ignores_missing(work):
                    raise partitions.missing(table)
                work.notices.append(f"{table.name} has no such partition, so none was dropped.")
            chosen = partitions.condition(table, spec)
            if table.is_stored and work.change(f"DELETE FROM {table.sql} WHERE {chosen}"):
                work.wrote(table)
            partitions.drop(work, table, spec)
        if table.outposts:
            _note_outposts(work, table, partitions.matching(work, table), afresh=True)
        return DONE


@dataclass(frozen=True)
class Repair(OnPartitions):
    """Compares the partitions that are listed with the `column=value` folders that exist."""

    name: Name
    adds: bool = True
    drops: bool = False

    @classmethod
    def read(cls, reader: Reader) -> "Repair":
        repairs = bool(reader.accept("REPAIR"))
        reader.expect("TABLE")
        return cls.read_from_name(reader, repairs=repairs)

    @classmethod
    def read_from_name(cls, reader: Reader, *, repairs: bool = True) -> "Repair":
        name = reader.table_name()
        mode = reader.accept("ADD PARTITIONS", "DROP PARTITIONS", "SYNC PARTITIONS") or "ADD"
        if reader.sees("PARTITION", "("):
            raise unsupported("MSCK for only some partitions")
        adds, drops = not mode.startswith("DROP"), not mode.startswith("ADD")
        return cls(name, repairs and adds, repairs and drops)

    def run(self, work: Work) -> Result:
        if not work.table(self.name).partition_columns:
            work.rights.require_sight(work.table(self.name))
            return DONE
        table = self.table(work, Privilege.INSERT)
        if self.drops:
            work.rights.require_to_maintain(table, Privilege.DELETE)
        if table.is_stored:
            return DONE
        work.end_rehearsal()
        listed = {partition.key: partition for partition in partitions.matching(work, table)}
        found, malformed = _on_disk(work, table)
        folders = {partition.location for partition in found}
        missing = [
            partition
            for partition in listed.values()
            if partition.location not in folders and not _has_files(work, partition)
        ]
        for partition in missing if self.drops else ():
            partitions.drop(work, table, partitions.spec_of(table, partition.key))
            del listed[partition.key]  # It may have a folder under the table's new location.
        unlisted = [partition for partition in found if partition.key not in listed]
        if self.adds:
            partitions.add(work, table, unlisted)
        if self.drops and table.outposts:
            _note_outposts(work, table, partitions.matching(work, table), afresh=True)
        report = {
            "Added" if self.adds else "Not listed": _names(table, unlisted),
            "Dropped" if self.drops else "Listed, but without files": _names(table, missing),
            "Skipped, for a value of the wrong type": malformed,
        }
        notices = [_summary(heading, names) for heading, names in report.items() if names]
        return Result(notices=tuple(notices or ["The partitions match the folders."]))


def _has_files(work: Work, partition: Partition) -> bool:
    try:
        return work.warehouse.storage.exists(partition.location or "")
    except Denied:  # It lies in a root that the node no longer has.
        return False


def _placed(work: Work, table: Table, partition: Partition, location: str | None) -> Partition:
    if location is None:
        return partition
    require_kind(table, "a partition's LOCATION", Kind.EXTERNAL)
    if not location.startswith("/") and ":" not in location:
        location = f"{table.location}/{location}"
    location = work.warehouse.locate(location)
    if not locations.within(location, table.location):
        # The table's readers are trusted with whatever its owner points it at.
        work.rights.require(Privilege.ALTER, table)
        claimed_location(work, location, moving=True)
    return partition._replace(location=location)


def _note_outposts(
    work: Work, table: Table, placed: Sequence[Partition], *, afresh: bool = False
) -> None:
    outposts = set(() if afresh else table.outposts)
    for _, location in placed:
        if location and not locations.within(location, table.location):
            outposts.add(location)
    if outposts != set(table.outposts):
        work.put(replace(table, outposts=tuple(sorted(outposts))))


def _on_disk(work: Work, table: Table) -> tuple[list[Partition], list[str]]:
    """The partitions that the folders spell, and the folders whose values fit no column."""
    folders = dict(_folders(work, table))
    values = [
        partitions.canonical(work, column, [texts[level] for texts in folders.values()])
        for level, column in enumerate(table.partition_columns)
    ]
    found, malformed = {}, []
    for (folder, texts), key in zip(folders.items(), zip(*values, strict=True), strict=True):
        pairs = zip(key, texts, strict=True)
        if all(value or text == locations.NULL_PARTITION for value, text in pairs):
            found[key] = Partition(key, folder)
        else:
            malformed.append(folder)
    return list(found.values()), malformed


def _folders(work: Work, table: Table) -> Iterator[tuple[str, list[str]]]:
    storage, root = work.warehouse.storage, work.warehouse.locate(table.location)
    depth = len(table.partition_columns)
    folders = [root]
    if is_remote(root):  # One listing of all files costs far less than one for each folder.
        files = storage.files(root, recursive=True)
        paths = (file.location.removeprefix(root).split("/")[: depth + 2] for file in files)
        folders = sorted({root + "/".join(path[:-1]) for path in paths if len(path) == depth + 2})
    else:
        for _ in range(depth):
            work.check_cancel()
            folders = [inner for folder in folders for inner in storage.folders(folder)]
    for folder in folders:
        steps = zip(folder.split("/")[-depth:], table.partition_columns, strict=True)
        texts = [locations.partition_value(step, column.name) or "" for step, column in steps]
        if all(texts):
            yield folder, texts


def _names(table: Table, some: Sequence[Partition]) -> list[str]:
    return [partitions.name_of(table, partition.key) for partition in some]


def _summary(heading: str, names: Sequence[str]) -> str:
    more = ", ..." if len(names) > _NAMED_IN_NOTICE else ""
    return f"{heading}: {len(names):,} partition(s): {', '.join(names[:_NAMED_IN_NOTICE])}{more}"
