"""Every function that a statement can call. No other name reaches DuckDB."""

from difflib import get_close_matches

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions.aggregates import AGGREGATES
from querybeat.warehouse.hiveql.functions.binaries import BINARIES
from querybeat.warehouse.hiveql.functions.bounded_literals import planned
from querybeat.warehouse.hiveql.functions.conditions import CONDITIONS
from querybeat.warehouse.hiveql.functions.containers import CONTAINERS
from querybeat.warehouse.hiveql.functions.conversions import CONVERSIONS
from querybeat.warehouse.hiveql.functions.dates import DATES
from querybeat.warehouse.hiveql.functions.digests import DIGESTS
from querybeat.warehouse.hiveql.functions.hashes import HASHES
from querybeat.warehouse.hiveql.functions.hive_json import HIVE_JSON
from querybeat.warehouse.hiveql.functions.hive_strings import HIVE_STRINGS
from querybeat.warehouse.hiveql.functions.json import JSON
from querybeat.warehouse.hiveql.functions.json_read import JSON_READ
from querybeat.warehouse.hiveql.functions.letter_case import LETTER_CASE
from querybeat.warehouse.hiveql.functions.library import MANY, Library, Overload, Role
from querybeat.warehouse.hiveql.functions.masks import MASKS
from querybeat.warehouse.hiveql.functions.matching import MATCHING
from querybeat.warehouse.hiveql.functions.numbers import NUMBERS
from querybeat.warehouse.hiveql.functions.positions import POSITIONS
from querybeat.warehouse.hiveql.functions.presto import AS_IN_HIVE, PRESTO_ONLY
from querybeat.warehouse.hiveql.functions.sentences import SENTENCES
from querybeat.warehouse.hiveql.functions.spark import SPARK_ONLY
from querybeat.warehouse.hiveql.functions.strings import STRINGS
from querybeat.warehouse.hiveql.functions.urls import URLS
from querybeat.warehouse.hiveql.refusals import unsupported

_TEXT = planned(STRINGS, BINARIES, DIGESTS)
_SHARED = Library(_TEXT, NUMBERS, DATES, CONTAINERS, CONDITIONS, JSON, AGGREGATES, CONVERSIONS)
_HIVE_TEXT = planned(HIVE_STRINGS, LETTER_CASE, POSITIONS, MATCHING, SENTENCES, URLS, HASHES, MASKS)
LIBRARIES = {
    Dialect.HIVE: Library(_SHARED, _HIVE_TEXT, HIVE_JSON, JSON_READ),
    Dialect.SPARK: Library(_SHARED, SPARK_ONLY),
    Dialect.PRESTO: Library(_SHARED.only(AS_IN_HIVE.split()), PRESTO_ONLY),
}

RANDOM = frozenset({"rand", "random", "uuid"})


def is_steady_scalar(name: str, arguments: int) -> bool:
    """Whether, in any dialect, the call gives one value that depends on its arguments alone."""
    overloads = [each for library in LIBRARIES.values() for each in library.functions.get(name, ())]
    is_scalar = bool(overloads) and all(each.role is Role.SCALAR for each in overloads)
    return is_scalar and name not in RANDOM and (arguments > 0 or name in ("pi", "e"))


def find(name: str, arguments: int, dialect: Dialect) -> Overload:
    functions = LIBRARIES[dialect].functions
    if name not in functions:
        nearest = get_close_matches(name, functions, n=1, cutoff=0.8)
        hint = f" (did you mean {nearest[0]}?)" if nearest else ""
        raise unsupported(f"the function {name}(){hint}")
    for overload in functions[name]:
        if overload.fewest <= arguments <= overload.most:
            return overload
    counts = " or ".join(map(_count, functions[name]))
    raise StatementFailed(f"The function {name}() takes {counts} argument(s), not {arguments}.")


def _count(overload: Overload) -> str:
    if overload.most == MANY:
        return f"{overload.fewest} or more"
    return " or ".join(map(str, range(overload.fewest, overload.most + 1)))
