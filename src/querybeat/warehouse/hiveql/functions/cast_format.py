"""CAST with FORMAT, whose patterns are SQL:2016's and not Java's."""

from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import Type
from querybeat.warehouse.hiveql.values import Value


def formatted(value: Value, to: Type, pattern: str) -> Value:
    raise unsupported("FORMAT in a CAST")
