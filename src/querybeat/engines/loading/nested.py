"""Fits JSON into an array, a map or a struct, by the rules of `fitting` for each scalar in it."""

from querybeat.engines.loading import fitting
from querybeat.engines.loading.fitting import Fit
from querybeat.engines.loading.types import NESTED, TEXT, Family, Kind, ValueType
from querybeat.sql.quoting import duckdb_literal

# A JSON parser would round a wide decimal, and refuse NaN and the bare keys that Hive prints.
_SCALAR = r'"((?:[^"\\]|\\.)*)"|(-?\.?\d[\d.eE+-]*|true|false|NaN|-?Infinity)'
_QUOTED = r'"\1\2"'


def fit(text: str, source: ValueType, target: ValueType) -> Fit:
    """For a target of any kind. For DuckDB, the value needs only a cast to the column's type."""
    if target.kind not in NESTED:
        return _scalar(text, source, target)
    quoted = f"regexp_replace({text}, {duckdb_literal(_SCALAR)}, {duckdb_literal(_QUOTED)}, 'g')"
    document = f"TRY_CAST({quoted} AS JSON)"
    holds, value = _node(document, source, target, depth=0)
    return Fit(f"{document} IS NOT NULL AND {holds}", value)


def _scalar(text: str, source: ValueType, target: ValueType) -> Fit:
    holds, value = fitting.fit(text, source, target)
    if target.kind is Kind.BINARY and target.family is Family.DUCKDB:
        value = f"unhex(substr({value}, 3))"
    return Fit(holds, value)


def _node(node: str, source: ValueType, target: ValueType, depth: int) -> Fit:
    match target.kind:
        case Kind.ARRAY:
            shape, inner = "ARRAY", _array(node, source, target, depth)
        case Kind.MAP:
            shape, inner = "OBJECT", _map(node, source, target, depth)
        case Kind.STRUCT:
            shape, inner = "OBJECT", _struct(node, source, target, depth)
        case _:
            shape, inner = "VARCHAR", _scalar(f"({node} ->> '$')", source, target)
    found = f"coalesce(json_type({node}), 'NULL')"
    return Fit(
        f"(CASE {found} WHEN 'NULL' THEN true WHEN '{shape}' THEN {inner.holds} END IS TRUE)",
        f"(CASE WHEN {found} <> 'NULL' THEN {inner.value} END)",
    )


def _part(source: ValueType, target: ValueType, place: int) -> ValueType:
    """Where the source does not say what it holds, its scalars are judged as text."""
    if source.kind is not target.kind or not source.parts:
        return TEXT
    if source.kind is not Kind.STRUCT:
        return source.parts[place]
    return dict(zip(source.fields, source.parts, strict=True)).get(target.fields[place], TEXT)


def _each(items: str, item: str, inner: Fit) -> Fit:
    misfits = f"list_filter({items}, lambda {item}: ({inner.holds}) IS NOT TRUE)"
    return Fit(f"len({misfits}) = 0", f"list_transform({items}, lambda {item}: {inner.value})")


def _array(node: str, source: ValueType, target: ValueType, depth: int) -> Fit:
    item = f"item{depth}"
    inner = _node(item, _part(source, target, 0), target.parts[0], depth + 1)
    items = f"json_extract({node}, '$[*]')"
    if target.family is not Family.POSTGRES:
        return _each(items, item, inner)
    escaped = rf"""replace(replace({inner.value}::VARCHAR, '\', '\\'), '"', '\"')"""
    spelled = f"""coalesce('"' || {escaped} || '"', 'NULL')"""
    holds, values = _each(items, item, Fit(inner.holds, spelled))
    return Fit(holds, f"('{{' || coalesce(array_to_string({values}, ','), '') || '}}')")


def _map(node: str, source: ValueType, target: ValueType, depth: int) -> Fit:
    item = f"item{depth}"
    key = _scalar(item, _part(source, target, 0), target.parts[0])
    keys = _each(f"json_keys({node})", item, key)
    value = _node(item, _part(source, target, 1), target.parts[1], depth + 1)
    values = _each(f"json_extract({node}, '$.*')", item, value)
    are_distinct = f"list_unique({keys.value}) = len(json_keys({node}))"
    holds = f"{keys.holds} AND {values.holds} AND {are_distinct}"
    return Fit(holds, f"map({keys.value}, {values.value})")


def _struct(node: str, source: ValueType, target: ValueType, depth: int) -> Fit:
    keys = f"list_transform(json_keys({node}), lambda key{depth}: lower(key{depth}))"
    names = [duckdb_literal(name) for name in target.fields]
    tests = [f"list_has_all([{', '.join(names)}], {keys})", f"list_unique({keys}) = len({keys})"]
    values = []
    for place, name in enumerate(names):
        field = f"json_extract({node}, '$.*')[list_position({keys}, {name})]"
        inner = _node(field, _part(source, target, place), target.parts[place], depth + 1)
        tests.append(inner.holds)
        values.append(f"{name}: {inner.value}")
    return Fit(" AND ".join(tests), f"{{{', '.join(values)}}}")
