"""Making arrays, maps and structs, and reaching into them."""

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import unify
from querybeat.warehouse.hiveql.functions import strings
from querybeat.warehouse.hiveql.functions.arrays import ARRAYS, element_of
from querybeat.warehouse.hiveql.functions.bounded_literals import as_planned
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    INT,
    STRING,
    VOID,
    Kind,
    array_of,
    map_of,
    struct_of,
)
from querybeat.warehouse.hiveql.values import NULL, Value, build, fill, listed, text, typed

CONTAINERS = Library(ARRAYS)
function = CONTAINERS.function


def array(elements: list[Value], dialect: Dialect) -> Value:
    elements = unify(elements, dialect)
    result = array_of(elements[0].type if elements else VOID)
    return typed(Value(f"[{listed(*elements)}]", result), result)


def struct(names: list[str], fields: list[Value]) -> Value:
    result = struct_of([(name, field.type) for name, field in zip(names, fields, strict=True)])
    return typed(Value(f"row({listed(*fields)})", result), result)


def zipped_map(keys: Value, values: Value) -> Value:
    """A key that repeats keeps its first place and its last value. DuckDB holds no NULL key."""
    firsts = (
        "list_filter(ks, lambda key, place: key IS NOT NULL AND list_position(ks, key) = place)"
    )
    last_value = "list_extract(vs, len(ks) + 1 - list_position(list_reverse(ks), key))"
    entries = f"list_transform({firsts}, lambda key: row(key, {last_value}))"
    result = map_of(keys.type.parts[0], values.type.parts[0])
    return build(
        f"invoke(lambda ks, vs: map_from_entries({entries}), $1, $2)", result, keys, values
    )


def subscript(container: Value, index: Value, dialect: Dialect) -> Value:
    """`container[index]`. Arrays start at 0, but in Presto at 1."""
    if container.type.kind is Kind.MAP:
        key, result = container.type.parts[0], element_of(container.type, dialect)
        if key == VOID:  # The map is empty.
            return typed(NULL, result)
        return fill("map_extract_value($1, $2)", result, container, convert(index, key, dialect))
    if container.type.kind is not Kind.ARRAY:
        raise StatementFailed(f"[...] takes an array or a map, not {container.type}.")
    template = "list_extract($1, if($2 BETWEEN 0 AND 2147483647, $2 + 1, NULL))"
    if dialect is Dialect.PRESTO:
        outside = "error('Array subscript out of bounds: ' || $2)"
        template = f"if($2 NOT BETWEEN 1 AND len($1), {outside}, list_extract($1, $2))"
    elif index.type == INT and isinstance(index.literal, int) and index.literal >= 0:
        template = "list_extract($1, $2 + 1)"
    result = element_of(container.type, dialect)
    return fill(template, result, container, convert(index, BIGINT, dialect))


@function("index", 2)
def _index(call: Call) -> Value:
    return subscript(call.args[0], call.args[1], call.dialect)


@function("create_union|extract_union", 0, MANY)
def _union(call: Call) -> Value:
    raise unsupported(f"UNIONTYPE, which {call.name}() needs")


@function("array", 0, MANY)
def _array(call: Call) -> Value:
    return array(as_planned(call).args, call.dialect)


@function("map", 0, MANY)
def _map(call: Call) -> Value:
    return paired(as_planned(call))


def paired(call: Call) -> Value:
    """The map of a key, a value, a key, a value..."""
    if len(call.args) % 2:
        raise call.failure("takes a value after each key")
    keys, values = array(call.args[::2], call.dialect), array(call.args[1::2], call.dialect)
    written = {key.literal for key in call.args[::2] if key.type == keys.type.parts[0]}
    if keys.type.parts[0] in (STRING, INT) and len(written - {None}) * 2 == len(call.args):
        return fill("map($1, $2)", map_of(keys.type.parts[0], values.type.parts[0]), keys, values)
    return zipped_map(keys, values)


@function("struct|row", 1, MANY)
def _struct(call: Call) -> Value:
    return struct([f"col{position}" for position, _ in enumerate(call.args, 1)], call.args)


@function("named_struct", 2, MANY)
def _named_struct(call: Call) -> Value:
    if len(call.args) % 2:
        raise call.failure("takes a value after each name")
    names = [call.constant_text(position) for position in range(0, len(call.args), 2)]
    return struct(names, call.args[1::2])


@function("str_to_map", 1, 3)
def _str_to_map(call: Call) -> Value:
    between_pairs = strings.regex(call, 1) if len(call.args) > 1 else text(",")
    within_pair = strings.regex(call, 2) if len(call.args) > 2 else text(":")
    texts = array_of(STRING)
    pairs = fill("regexp_split_to_array($1, $2)", texts, call.arg(0, STRING), between_pairs)
    key = "regexp_split_to_array(pair, $2)[1]"
    value = "regexp_extract_all(pair, '(?s)^.*?(?:' || $2 || ')(.*)', 1)[1]"
    keys = fill(f"list_transform($1, lambda pair: {key})", texts, pairs, within_pair)
    values = fill(f"list_transform($1, lambda pair: {value})", texts, pairs, within_pair)
    return zipped_map(keys, values)


def count_of(call: Call) -> Value:
    container = call.container(0, Kind.ARRAY, Kind.MAP)
    counter = "len" if container.type.kind is Kind.ARRAY else "cardinality"
    return build(f"{counter}($1)", BIGINT, container)


@function("size|cardinality", 1)
def _size(call: Call) -> Value:
    return build("coalesce($1, -1)", INT, count_of(call))


@function("map_keys|map_values", 1)
def _map_side(call: Call) -> Value:
    whole = call.container(0, Kind.MAP)
    part = whole.type.parts[0 if call.name == "map_keys" else 1]
    template = f"{call.name}($1)"
    if call.dialect is Dialect.HIVE:
        template = f"coalesce({template}, [])"
    return fill(template, array_of(part), whole)


@function("element_at", 2)
def _element_at(call: Call) -> Value:
    container = call.container(0, Kind.ARRAY, Kind.MAP)
    if container.type.kind is Kind.MAP:
        return subscript(container, call.args[1], call.dialect)
    template = "if($2 = 0, error('element_at() counts from 1'), list_extract($1, $2))"
    return fill(template, container.type.parts[0], container, call.arg(1, BIGINT))


@function("reverse", 1)
def _reverse(call: Call) -> Value:
    if call.args[0].type.kind is Kind.ARRAY:
        return fill("list_reverse($1)", call.args[0].type, call.args[0])
    return fill("reverse($1)", STRING, call.arg(0, STRING))


@function("concat", 1, MANY)
def _concat(call: Call) -> Value:
    if not any(part.type.kind is Kind.ARRAY for part in call.args):
        return strings.concat(call)
    arrays = array(call.args, call.dialect)
    return fill("if(list_count($1) = len($1), flatten($1), NULL)", arrays.type.parts[0], arrays)
