"""Functions that make rows, such as `explode`. Each gives its columns as arrays of one length."""

import math
from collections.abc import Callable

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions import containers, hive_json, json, urls
from querybeat.warehouse.hiveql.functions.arrays import element_of
from querybeat.warehouse.hiveql.functions.library import Call
from querybeat.warehouse.hiveql.scope import member
from querybeat.warehouse.hiveql.types import BIGINT, INT, STRING, Kind, array_of
from querybeat.warehouse.hiveql.values import NULL, Value, build, fill, text

Columns = list[tuple[str, Value]]

_MOST_STACKED_ROWS = 100_000


def _only_argument(call: Call, *kinds: Kind) -> Value:
    if len(call.args) != 1:
        raise call.failure("takes one argument")
    return call.container(0, *kinds)


def elements(whole: Value) -> Columns:
    if whole.type.kind is Kind.ARRAY:
        return [("col", whole)]
    key, value = map(array_of, whole.type.parts)
    return [
        ("key", fill("map_keys($1)", key, whole)),
        ("value", fill("map_values($1)", value, whole)),
    ]


def fields(structs: Value) -> Columns:
    return [(name, member(structs, name)) for name in structs.type.parts[0].names]


def _explode(call: Call) -> Columns:
    return [
        (name, Value(column.sql, array_of(element_of(column.type, call.dialect))))
        for name, column in elements(_only_argument(call, Kind.ARRAY, Kind.MAP))
    ]


def _posexplode(call: Call) -> Columns:
    columns = _explode(call)
    if call.dialect is Dialect.HIVE and len(columns) == 1:
        columns = [("val", columns[0][1])]
    return [("pos", build("range(len($1))", array_of(INT), columns[0][1])), *columns]


def _inline(call: Call) -> Columns:
    columns = fields(_only_argument(call, Kind.ARRAY))
    if not columns:
        raise call.failure("takes an array of structs")
    return columns


def _stack(call: Call) -> Columns:
    rows, cells = call.constant_int(0), call.args[1:]
    if not cells or not 0 < rows <= _MOST_STACKED_ROWS:
        raise call.failure(
            f"takes the number of rows, from 1 to {_MOST_STACKED_ROWS:,}, and values"
        )
    width = math.ceil(len(cells) / rows)
    cells += [NULL] * (rows * width - len(cells))
    return [(f"col{n}", containers.array(cells[n::width], call.dialect)) for n in range(width)]


def _json_tuple(call: Call) -> Columns:
    if len(call.args) < 2:
        raise call.failure("takes a JSON text and one key or more")
    document, *keys = call.all_as(STRING)
    member_of = hive_json.member if call.dialect is Dialect.HIVE else json.member
    return _one_row([member_of(document, key) for key in keys], call.dialect)


def _parse_url_tuple(call: Call) -> Columns:
    if len(call.args) < 2:
        raise call.failure("takes a URL and the name of one part or more")
    url, parts = call.arg(0, STRING), []
    for name in map(call.constant_text, range(1, len(call.args))):
        if name.startswith("QUERY:"):
            parts.append(urls.query_value(url, text(name.removeprefix("QUERY:"))))
        else:
            parts.append(urls.url_part(url, text(name)))
    return _one_row(parts, call.dialect)


def _one_row(cells: list[Value], dialect: Dialect) -> Columns:
    return [(f"c{n}", containers.array([cell], dialect)) for n, cell in enumerate(cells)]


def _replicate_rows(call: Call) -> Columns:
    if len(call.args) < 2 or not call.args[0].type.is_integer:
        raise call.failure("takes the number of copies, and then the values")
    copies = call.arg(0, BIGINT)
    template = "repeat($1, greatest($2, 0))"
    once = (containers.array([value], call.dialect) for value in call.args)
    return [(f"col{n}", fill(template, each.type, each, copies)) for n, each in enumerate(once)]


GENERATORS: dict[str, Callable[[Call], Columns]] = {
    "explode": _explode,
    "explode_outer": _explode,
    "posexplode": _posexplode,
    "posexplode_outer": _posexplode,
    "inline": _inline,
    "inline_outer": _inline,
    "stack": _stack,
    "replicate_rows": _replicate_rows,
    "json_tuple": _json_tuple,
    "parse_url_tuple": _parse_url_tuple,
}


def unnested(columns: Columns, names: list[str], outer: bool) -> Columns:
    """The columns for a SELECT list. With `outer`, no elements give one row of NULLs."""
    if names and len(names) != len(columns):
        raise StatementFailed(
            f"{len(names)} name(s) are given to {len(columns)} generated column(s): "
            f"{', '.join(names)}."
        )
    if outer:
        template = "if(len($1) > 0, $1, [NULL])"
        columns = [(name, fill(template, whole.type, whole)) for name, whole in columns]
    return [
        (names[position] if names else name, fill("unnest($1)", whole.type.parts[0], whole))
        for position, (name, whole) in enumerate(columns)
    ]
