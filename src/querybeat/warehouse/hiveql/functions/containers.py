"""Functions of arrays, maps and structs."""

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import common_type, unify
from querybeat.warehouse.hiveql.functions import strings
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BOOLEAN,
    INT,
    STRING,
    VOID,
    Kind,
    array_of,
    map_of,
    struct_of,
)
from querybeat.warehouse.hiveql.values import Value, build, fill, listed, text, typed

CONTAINERS = Library()
function = CONTAINERS.function


def array(elements: list[Value], dialect: Dialect) -> Value:
    elements = unify(elements, dialect)
    result = array_of(elements[0].type if elements else VOID)
    return typed(Value(f"[{listed(*elements)}]", result), result)


def struct(names: list[str], fields: list[Value]) -> Value:
    result = struct_of([(name, field.type) for name, field in zip(names, fields, strict=True)])
    return typed(Value(f"row({listed(*fields)})", result), result)


def zipped_map(keys: Value, values: Value) -> Value:
    """Of keys that repeat, the last one counts."""
    entries = """list_filter(list_zip($1, $2), lambda entry, position:
        entry[1] IS NOT NULL AND NOT list_contains(list_slice($1, position + 1, -1), entry[1]))"""
    result = map_of(keys.type.parts[0], values.type.parts[0])
    return build(f"if($1 IS NULL, NULL, map_from_entries({entries}))", result, keys, values)


def subscript(container: Value, index: Value, dialect: Dialect) -> Value:
    """`container[index]`. Arrays start at 0, but in Presto at 1."""
    if container.type.kind is Kind.MAP:
        key, result = container.type.parts
        return fill("map_extract_value($1, $2)", result, container, convert(index, key, dialect))
    if container.type.kind is not Kind.ARRAY:
        raise StatementFailed(f"[...] takes an array or a map, not {container.type}.")
    template = "list_extract($1, if($2 >= 0, $2 + 1, NULL))"
    if dialect is Dialect.PRESTO:
        outside = "error('Array subscript out of bounds: ' || $2)"
        template = f"if($2 NOT BETWEEN 1 AND len($1), {outside}, list_extract($1, $2))"
    return fill(template, container.type.parts[0], container, convert(index, BIGINT, dialect))


@function("array", 0, MANY)
def _array(call: Call) -> Value:
    return array(call.args, call.dialect)


@function("map", 0, MANY)
def _map(call: Call) -> Value:
    if len(call.args) % 2:
        raise call.failure("takes a value after each key")
    return zipped_map(array(call.args[::2], call.dialect), array(call.args[1::2], call.dialect))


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
    return fill(f"{call.name}($1)", array_of(part), whole)


@function("element_at", 2)
def _element_at(call: Call) -> Value:
    container = call.container(0, Kind.ARRAY, Kind.MAP)
    if container.type.kind is Kind.MAP:
        return subscript(container, call.args[1], call.dialect)
    template = "if($2 = 0, error('element_at() counts from 1'), list_extract($1, $2))"
    return fill(template, container.type.parts[0], container, call.arg(1, BIGINT))


def _array_and_element(call: Call) -> tuple[Value, Value]:
    element = common_type([call.container(0, Kind.ARRAY).type.parts[0], call.args[1].type])
    return call.arg(0, array_of(element)), call.arg(1, element)


@function("array_contains|contains", 2)
def _array_contains(call: Call) -> Value:
    template = "coalesce(list_contains($1, $2), FALSE)"
    if call.dialect is not Dialect.HIVE:  # There, a NULL element might be the one.
        template = (
            "if(list_count($1) < len($1), list_contains($1, $2) OR NULL, list_contains($1, $2))"
        )
    return fill(template, BOOLEAN, *_array_and_element(call))


@function("array_position", 2)
def _array_position(call: Call) -> Value:
    template = "if($1 IS NULL OR $2 IS NULL, NULL, coalesce(list_position($1, $2), 0))"
    return build(template, BIGINT, *_array_and_element(call))


@function("array_remove", 2)
def _array_remove(call: Call) -> Value:
    whole, unwanted = _array_and_element(call)
    template = "if($2 IS NULL, NULL, list_filter($1, lambda item: item IS DISTINCT FROM $2))"
    return fill(template, whole.type, whole, unwanted)


@function("sort_array", 1, 2)
def _sort_array(call: Call) -> Value:
    whole = call.container(0, Kind.ARRAY)
    order = "'ASC', 'NULLS FIRST'" if call.constant_int(1, True) else "'DESC', 'NULLS LAST'"
    return fill(f"list_sort($1, {order})", whole.type, whole)


@function("array_min|array_max", 1)
def _array_extreme(call: Call) -> Value:
    whole = call.container(0, Kind.ARRAY)
    return fill(f"list_{call.name[-3:]}($1)", whole.type.parts[0], whole)


@function("array_distinct", 1)
def _array_distinct(call: Call) -> Value:
    return _distinct(call.container(0, Kind.ARRAY))


def _distinct(whole: Value) -> Value:
    firsts = "list_filter($1, lambda item, position: list_position($1, item) = position)"
    return fill(firsts, whole.type, whole)


_SET_OPERATIONS = {
    "array_union": "list_concat($1, $2)",
    "array_intersect": "list_filter($1, lambda item: list_position($2, item) IS NOT NULL)",
    "array_except": "list_filter($1, lambda item: list_position($2, item) IS NULL)",
}


@function("|".join(_SET_OPERATIONS), 2)
def _set_operation(call: Call) -> Value:
    sides = unify([call.container(0, Kind.ARRAY), call.container(1, Kind.ARRAY)], call.dialect)
    template = f"if($1 IS NULL OR $2 IS NULL, NULL, {_SET_OPERATIONS[call.name]})"
    return _distinct(fill(template, sides[0].type, *sides))


@function("array_join", 2, 3)
def _array_join(call: Call) -> Value:
    texts = call.arg(0, array_of(STRING))
    if len(call.args) == 3:
        filled = "list_transform($1, lambda item: coalesce(item, $2))"
        texts = fill(filled, texts.type, texts, call.arg(2, STRING))
    return strings.join(texts, call.arg(1, STRING))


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
