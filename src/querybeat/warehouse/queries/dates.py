"""SQL that turns the dates and timestamps in a value into text, at any depth."""

from duckdb.sqltypes import DuckDBPyType

from querybeat.warehouse.duck import quoted

_NESTED = ("list", "array", "map", "struct", "tuple")


def has_dates(kind: DuckDBPyType) -> bool:
    if kind.id in _NESTED:
        return any(has_dates(part) for _, part in _parts(kind))
    return kind.id == "date" or kind.id.startswith("timestamp")


def with_dates_printed(value: str, kind: DuckDBPyType, depth: int = 0) -> str:
    if not has_dates(kind):
        return value
    if kind.id == "timestamp with time zone":
        return f"CAST(timezone('UTC', {value}) AS VARCHAR)"
    if kind.id not in _NESTED:
        return f"CAST({value} AS VARCHAR)"
    parts, item = _parts(kind), f"item{depth}"

    def each(items: str, part: DuckDBPyType) -> str:
        return (
            f"list_transform({items}, lambda {item}: {with_dates_printed(item, part, depth + 1)})"
        )

    if kind.id in ("list", "array"):
        return each(value, parts[0][1])
    if kind.id == "map":
        keys, values = (part for _, part in parts)
        return f"map({each(f'map_keys({value})', keys)}, {each(f'map_values({value})', values)})"
    members = []
    for place, (name, part) in enumerate(parts, 1):
        member = with_dates_printed(f"struct_extract_at({value}, {place})", part, depth)
        members.append(f"{quoted(name)} := {member}" if name else member)
    pack = "struct_pack" if parts[0][0] else "row"
    return f"CASE WHEN {value} IS NOT NULL THEN {pack}({', '.join(members)}) END"


def _parts(kind: DuckDBPyType) -> list[tuple[str, DuckDBPyType]]:
    return [(name, part) for name, part in kind.children if isinstance(part, DuckDBPyType)]
