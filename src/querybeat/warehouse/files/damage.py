"""Counts what could not be read as it stands, and words the notices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.files.conversion import Converted, any_of
from querybeat.warehouse.work import Work


@dataclass
class _Tally:
    count: int
    first: tuple[int, int]  # The number of a file, and of a line in it.


@dataclass
class Damage:
    """Of one reading of a table. Files go by their place in `files`."""

    table: Table
    files: Sequence[str]
    _tallies: dict[str, _Tally] = field(default_factory=dict)

    def note(self, what: str, file: int, line: int = 0, count: int = 1) -> None:
        """`what` follows the count in the notice. A second line in it is advice."""
        tally = self._tallies.setdefault(what, _Tally(0, (file, line)))
        tally.count += count
        tally.first = min(tally.first, (file, line))

    def count_rows(self, work: Work, rows: str, conditions: Mapping[str, str]) -> None:
        """Note the rows that meet each condition. They have the columns `$file` and `$line`."""
        if not conditions:
            return
        flags = ", ".join(f"{test} AS flag{n}" for n, test in enumerate(conditions.values()))
        numbers = range(len(conditions))
        measures = (f"count(*) FILTER (flag{n}), min(place) FILTER (flag{n})" for n in numbers)
        (found,) = work.ask(
            f"SELECT {', '.join(measures)} FROM ("
            f'SELECT {{file: "$file", line: "$line"}} AS place, {flags} FROM {rows}'
            f") WHERE {any_of([f'flag{n}' for n in numbers])}"
        )
        for what, count, place in zip(conditions, found[::2], found[1::2], strict=True):
            if count:
                self.note(what, place["file"], place["line"], count)

    def notices(self) -> Iterator[str]:
        unit = "line" if self.table.layout.is_text else "row"
        for what, tally in self._tallies.items():
            fact, _, advice = what.partition("\n")
            file, line = tally.first
            place = f"{self.files[file]}, {unit} {line}" if line else self.files[file]
            finding = f"{self.table.name}: {tally.count:,} {fact}. The first is in {place}."
            yield f"{finding} {advice}".strip()


def conditions_for(
    table: Table, columns: Mapping[Field, Converted], wanted: Sequence[Field]
) -> dict[str, str]:
    conditions = {}
    for column, converted in columns.items():
        if column not in wanted:
            continue
        if converted.lost:
            outcome = "turned into NULL" + " in whole or in part" * ("<" in column.type)
            advice = ""
            if "timestamp" in column.type and table.layout.is_text:
                advice = "Name other forms in the property 'timestamp.formats'."
            what = f"value(s) of {column.name} do not fit {column.type}, and {outcome}\n{advice}"
            conditions[what] = converted.lost
        if converted.garbled:
            what = f"value(s) of {column.name} are not UTF-8\nA BINARY column would keep the bytes."
            conditions[what] = converted.garbled
        if converted.cut:
            conditions[cut_to_microseconds(column)] = converted.cut
    return conditions


def cut_to_microseconds(column: Field) -> str:
    return (
        f"value(s) of {column.name} were cut to microseconds, which is all that a timestamp holds"
    )
