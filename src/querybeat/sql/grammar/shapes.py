"""The kinds of value that an option can take. Each reads itself from SQL and writes itself back.

Reading follows the shape and not the text, so no text can nest deeper than its option does.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass, fields
from enum import StrEnum
from typing import Any, Protocol

from querybeat.errors import Invalid, suggest
from querybeat.sql.grammar.raw_strings import write_string
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.quoting import quote_name, quote_string
from querybeat.sql.tokens import Kind

_WIDTH = 80  # A longer list is written one item to a line.


class Shape(Protocol):
    def read(self, reader: Reader, option: str) -> Any:
        """`option` is the one being read, for errors to name."""

    def write(self, value: Any) -> str: ...


@dataclass(frozen=True)
class Text:
    """A string, which may stand for something else, such as a duration."""

    what: str = "text"
    parse: Callable[..., Any] = lambda text, field: text
    format: Callable[[Any], str] = str

    def read(self, reader: Reader, option: str) -> Any:
        if reader.token.kind is not Kind.STRING:
            raise reader.unexpected(f"{self.what} in quotes for {option}", field=option)
        return reader.value(self.what, lambda text: self.parse(text, field=option))

    def write(self, value: Any) -> str:
        return write_string(self.format(value))


class Number:
    def read(self, reader: Reader, option: str) -> int:
        digits = reader.sign() + reader.unquoted()
        if not re.fullmatch(r"-?[0-9]{1,18}", digits):
            raise reader.unexpected(f"a whole number for {option}", field=option)
        reader.take()
        return int(digits)

    def write(self, value: int) -> str:
        return str(value)


@dataclass(frozen=True)
class Choice:
    """One of a few words, in any case, with or without quotes."""

    meanings: Mapping[str, Any]

    @classmethod
    def of(cls, kind: type[StrEnum]) -> "Choice":
        return cls({member.value: member for member in kind})

    def read(self, reader: Reader, option: str) -> Any:
        word = reader.unquoted().lower()
        if word not in self.meanings:
            *others, last = (self.write(meaning) for meaning in self.meanings.values())
            raise reader.unexpected(*others, f"{last} for {option}", field=option)
        reader.take()
        return self.meanings[word]

    def write(self, value: Any) -> str:
        return str(value).lower() if isinstance(value, bool) else quote_string(value)


@dataclass(frozen=True)
class ListOf:
    """`(a, b)`. A list of one needs no brackets of its own."""

    item: Shape

    def read(self, reader: Reader, option: str) -> tuple[Any, ...]:
        is_list = reader.token.keyword == "("
        if is_list and isinstance(self.item, Record):
            is_list = reader.following().keyword in ("(", ")")
        if not is_list:
            return (self.item.read(reader, option),)
        return tuple(self.item.read(reader, option) for _ in _items(reader))

    def write(self, value: tuple[Any, ...]) -> str:
        return bracket([self.item.write(item) for item in value])


@dataclass(frozen=True)
class Pairs:
    """`(name = value, ...)`, in order, where the names are the user's own."""

    value: Shape
    make: Callable[[str, Any], Any] = lambda name, value: (name, value)
    split: Callable[[Any], tuple[str, Any]] = lambda pair: pair

    def read(self, reader: Reader, option: str) -> tuple[Any, ...]:
        pairs = []
        for _ in _items(reader):
            name = _key(reader, "a name")
            pairs.append(self.make(name, self.value.read(reader, option)))
        return tuple(pairs)

    def write(self, value: tuple[Any, ...]) -> str:
        lines = []
        for name, item in map(self.split, value):
            key = quote_name(name) if name else "''"
            lines.append(f"{key} = {self.value.write(item)}")
        return bracket(lines)


@dataclass(frozen=True)
class Record:
    """`(key = value, ...)`, where the keys are the fields of a dataclass."""

    kind: type[Any]
    shapes: Mapping[str, Shape]

    def read(self, reader: Reader, option: str) -> Any:
        opening = reader.token
        given = read_settings(reader, self.shapes, option)
        values = {key: value for key, value in given.items() if value is not None}
        for key, default in self._defaults().items():
            if default is MISSING and key not in values:
                message = f"Each entry of {option} needs its {key}. Add {key} = '...'."
                raise reader.fault(message, opening, field=option)
        return self.kind(**values)

    def write(self, value: Any) -> str:
        lines = [
            f"{key} = {self.shapes[key].write(getattr(value, key))}"
            for key, default in self._defaults().items()
            if getattr(value, key) != default
        ]
        return bracket(lines)

    def _defaults(self) -> dict[str, Any]:
        return {each.name: each.default for each in fields(self.kind) if each.name in self.shapes}


def read_settings(
    reader: Reader, shapes: Mapping[str, Shape], within: str | None = None
) -> dict[str, Any]:
    """`(key = value, ...)` with known keys, each at most once. DEFAULT and NULL read as None."""
    settings: dict[str, Any] = {}
    noun = f"key of {within}" if within else "option"
    for _ in _items(reader):
        token = reader.token
        key = _key(reader, f"a {noun}" if within else "an option").lower()
        if key not in shapes:
            message = f"Unknown {noun} '{key[:80]}'. {suggest(key[:80], shapes)}"
            raise reader.fault(message, token, field=within or key[:80])
        if key in settings:
            message = f"The {noun} '{key}' is given twice. Keep one."
            raise reader.fault(message, token, field=within or key)
        if reader.token.keyword in ("DEFAULT", "NULL"):
            reader.take()
            settings[key] = None
            continue
        try:
            settings[key] = shapes[key].read(reader, key)
        except Invalid as error:
            error.field = within or key
            raise
    return settings


def bracket(items: list[str], *, always_break: bool = False) -> str:
    one_line = f"({', '.join(items)})"
    if len(one_line) <= _WIDTH and "\n" not in one_line and not always_break:
        return one_line
    return "(\n" + ",\n".join(_indent(item) for item in items) + "\n)"


def _indent(sql: str) -> str:
    """Indent each line, but for those inside a quoted string or name."""
    parts = ["  "]
    reader = Reader(sql)
    while not reader.at_end:
        blank = sql[reader.read_to : reader.token.start]
        parts += (blank.replace("\n", "\n  "), reader.take().text)
    return "".join(parts)


def _items(reader: Reader) -> Iterator[None]:
    """Stop at each item between brackets, for the caller to read. A last comma is allowed."""
    reader.expect("(")
    while not reader.accept(")"):
        yield
        if not reader.accept(","):
            reader.expect(")")
            return


def _key(reader: Reader, what: str) -> str:
    key = reader.string(what) if reader.token.kind is Kind.STRING else reader.name(what)
    reader.expect("=")
    return key
