"""Functions that convert a value to a type, or name its type."""

from querybeat.warehouse.hiveql.casts import cast
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import STRING, Kind, Type
from querybeat.warehouse.hiveql.values import Value, fill, text

CONVERSIONS = Library()
function = CONVERSIONS.function


@function("boolean|tinyint|smallint|int|bigint|float|double|string|binary|date|timestamp", 1)
def _cast(call: Call) -> Value:
    return cast(call.args[0], Type(Kind(call.name)), call.dialect)


@function("typeof", 1)
def _typeof(call: Call) -> Value:
    # The value stays in the SQL, since it may be the aggregate that makes one row.
    return fill(
        "if(TRUE OR $1 IS NULL, $2, NULL)", STRING, call.args[0], text(str(call.args[0].type))
    )
