"""Functions that search, sort and combine arrays."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert, padded
from querybeat.warehouse.hiveql.coercion import common_type, unify
from querybeat.warehouse.hiveql.functions import strings
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.scope import member
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BOOLEAN,
    INT,
    STRING,
    VOID,
    Kind,
    Type,
    array_of,
)
from querybeat.warehouse.hiveql.values import Value, build, fill, listed

ARRAYS = Library()
function = ARRAYS.function


def element_of(container: Type, dialect: Dialect) -> Type:
    """An array's element or a map's value. Hive takes those of `array()` for strings."""
    element = container.parts[-1]
    return STRING if element == VOID and dialect is Dialect.HIVE else element


def sort_key(value: Value) -> Value:
    """Sorts as in Hive, where a NULL is lowest at any depth. In DuckDB it is highest."""
    of = value.type
    inside = [value]
    if of.kind is Kind.STRUCT:
        inside = [sort_key(member(value, name)) for name in of.names]
    elif of.kind is Kind.ARRAY:
        item = sort_key(Value("item", of.parts[0]))
        inside = [Value(f"list_transform({value.sql}, lambda item: {item.sql})", of)]
    elif of.kind is Kind.MAP:
        entry = sort_key(Value("entry.value", of.parts[1]))
        entries = (
            f"list_transform(map_entries({value.sql}), lambda entry: row(entry.key, {entry.sql}))"
        )
        inside = [Value(f"cardinality({value.sql})", BIGINT), Value(f"list_sort({entries})", of)]
    return Value(f"row({value.sql} IS NOT NULL, {listed(*inside)})", of)


def _sorted_by(whole: Value, keys: list[Value], descending: bool) -> Value:
    """`keys` are in terms of `item`. Elements with equal keys keep their order."""
    tiebreak = "-position" if descending else "position"
    key = f"row({listed(*map(sort_key, keys))}, {tiebreak})"
    places = f"list_grade_up(list_transform(whole, lambda item, position: {key}))"
    places = f"list_reverse({places})" if descending else places
    return Value(f"invoke(lambda whole: list_select(whole, {places}), {whole.sql})", whole.type)


@function("sort_array", 1, 2)
def _sort_array(call: Call) -> Value:
    whole, ascending = call.container(0, Kind.ARRAY), call.constant_int(1, True)
    if whole.type.parts[0].parts:
        return _sorted_by(whole, [Value("item", whole.type.parts[0])], not ascending)
    order = "'ASC', 'NULLS FIRST'" if ascending else "'DESC', 'NULLS LAST'"
    return fill(f"list_sort($1, {order})", whole.type, whole)


@function("sort_array_by", 2, MANY)
def _sort_array_by(call: Call) -> Value:
    whole = call.container(0, Kind.ARRAY)
    item = Value("item", whole.type.parts[0])
    if item.type.kind is not Kind.STRUCT:
        raise call.failure(f"takes an array of structs, not {whole.type}")
    names = [call.constant_text(position).lower() for position in range(1, len(call.args))]
    has_direction = len(names) > 1 and names[-1].strip() in ("asc", "desc")
    descending = has_direction and names.pop().strip() == "desc"
    return _sorted_by(whole, [member(item, name) for name in names], descending)


@function("array_slice", 3)
def _array_slice(call: Call) -> Value:
    """From 0. A slice that would run past the end is empty."""
    whole = call.container(0, Kind.ARRAY)
    template = """CASE WHEN $1 IS NULL THEN NULL
        WHEN len($1) = 0 OR $2 + $3 > len($1) THEN []
        WHEN $2 < 0 OR $3 < 0 THEN error('array_slice() takes no negative start or length.')
        ELSE list_slice($1, $2 + 1, $2 + $3) END"""
    start, length = (convert(call.arg(at, INT), BIGINT, call.dialect) for at in (1, 2))
    return build(template, whole.type, whole, start, length)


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
    is_null = "$2 IS NULL AND len($1) > 0" if call.dialect is Dialect.HIVE else "$2 IS NULL"
    differs = "item IS DISTINCT FROM $2" + (" OR isnan(item)" if _nan_differs(call, whole) else "")
    template = f"if({is_null}, NULL, list_filter($1, lambda item: {differs}))"
    return fill(template, whole.type, whole, unwanted)


def _nan_differs(call: Call, whole: Value) -> bool:
    """When Hive looks for an element to take out or to keep, NaN equals nothing."""
    return call.dialect is Dialect.HIVE and whole.type.parts[0].is_floating


@function("array_min|array_max", 1)
def _array_extreme(call: Call) -> Value:
    whole = call.container(0, Kind.ARRAY)
    return fill(f"list_{call.name[-3:]}($1)", element_of(whole.type, call.dialect), whole)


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
    if call.name != "array_union" and _nan_differs(call, sides[1]):
        numbers = "list_filter($1, lambda item: item IS NULL OR NOT isnan(item))"
        sides[1] = fill(numbers, sides[1].type, sides[1])
    template = f"if($1 IS NULL OR $2 IS NULL, NULL, {_SET_OPERATIONS[call.name]})"
    return _distinct(fill(template, sides[0].type, *sides))


@function("array_join", 2, 3)
def _array_join(call: Call) -> Value:
    is_hive = call.dialect is Dialect.HIVE
    texts = _as_java_prints(call) if is_hive else call.arg(0, array_of(STRING))
    if len(call.args) == 3:
        filled = "list_transform($1, lambda item: coalesce(item, $2))"
        texts = fill(filled, texts.type, texts, call.arg(2, STRING))
    if is_hive:
        texts = fill("if(len($1) > 0, $1, NULL)", texts.type, texts)
    return strings.join(texts, call.arg(1, STRING))


def _as_java_prints(call: Call) -> Value:
    whole = call.container(0, Kind.ARRAY)
    item = Value("item", whole.type.parts[0])
    if item.type.parts:
        raise call.failure(f"takes an array of plain values, not {whole.type}")
    printed = padded(item) if item.type.kind is Kind.CHAR else convert(item, STRING, call.dialect)
    if item.type.kind is Kind.BINARY:
        printed = fill(r"trim(regexp_replace(lower(hex($1)), '..', '\0 ', 'g'))", STRING, item)
    if item.type == BOOLEAN:
        printed = fill("lower($1)", STRING, printed)
    if item.type.kind is Kind.DECIMAL and item.type.scale:
        printed = fill(r"regexp_replace($1, '\.0*$|(\.\d*[1-9])0*$', '\1')", STRING, printed)
    return Value(f"list_transform({whole.sql}, lambda item: {printed.sql})", array_of(STRING))
