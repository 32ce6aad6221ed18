"""The column types that all tables share."""

from datetime import UTC, datetime
from enum import Enum
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, Dialect, Integer, MetaData, Text, TypeDecorator

from querybeat.timing.durations import MICROSECOND

T = TypeVar("T")
E = TypeVar("E", bound=Enum)

metadata = MetaData()

# SQLite numbers rows only for a key that is spelled INTEGER.
Id = BigInteger().with_variant(Integer(), "sqlite")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def micros(instant: datetime) -> int:
    return (instant - _EPOCH) // MICROSECOND


def instant_of(microseconds: int) -> datetime:
    return _EPOCH + MICROSECOND * microseconds


class Instant(TypeDecorator[datetime]):
    """Microseconds since 1970, which compare and subtract alike on both databases."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else micros(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        return None if value is None else instant_of(value)


class Word(TypeDecorator[E]):
    """An enumeration, stored by its values."""

    impl = Text
    cache_ok = True

    def __init__(self, words: type[E]) -> None:
        super().__init__()
        self.words = words

    def process_bind_param(self, value: E | None, dialect: Dialect) -> Any:
        return None if value is None else value.value

    def process_result_value(self, value: Any, dialect: Dialect) -> E | None:
        return None if value is None else self.words(value)


class Codec(Generic[T]):
    """A model value as JSON text."""

    def __init__(self, kind: type[T]) -> None:
        self._adapter = TypeAdapter(kind)

    def dump(self, value: T) -> str:
        return self._adapter.dump_json(value, exclude_defaults=True).decode()

    def load(self, text: str) -> T:
        return self._adapter.validate_json(text)


class Json(TypeDecorator[T]):
    impl = Text
    cache_ok = True

    def __init__(self, codec: Codec[T]) -> None:
        super().__init__()
        self.codec = codec

    def process_bind_param(self, value: T | None, dialect: Dialect) -> str | None:
        return None if value is None else self.codec.dump(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> T | None:
        return None if value is None else self.codec.load(value)
