"""Writes the name of a database, a table or a column so that a dialect reads it back."""

import re

from querybeat.sql.quoting import Quoting, in_backticks

_PLAIN = re.compile(r"[a-z_][a-z0-9_]*")  # PostgreSQL would fold a capital.
# Reserved in some dialect, and likely enough as a name.
_RESERVED_WORDS = """
    all and any array as asc between both by case cast check column constraint create cross cube
    current current_date current_time current_timestamp current_user database date default delete
    desc distinct drop else end except exists false fetch for foreign from full function grant group
    groups having in index inner insert intersect interval into is join key lateral leading left
    like limit local map natural not null of offset on only or order out outer over partition
    percent primary range rank references right row rows select set start table then time timestamp
    to trailing trigger true union unique update user using values when where window with
"""
_RESERVED = frozenset(_RESERVED_WORDS.split())


def written(name: str, quoting: Quoting) -> str:
    """In quotes only where it may need them."""
    if _PLAIN.fullmatch(name) and name not in _RESERVED:
        return name
    if '"' in quoting.value.name_quotes:
        return '"' + name.replace('"', '""') + '"'
    return in_backticks(name)


def use_statement(database: str, quoting: Quoting) -> str:
    """A catalog may stand before the database, with a dot."""
    return "USE " + ".".join(written(part, quoting) for part in database.split("."))
