"""Reads JSON into a value of a given type."""

from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError

from querybeat.warehouse.hiveql.bindings import bind, each, where
from querybeat.warehouse.hiveql.casts import convert, low_bits
from querybeat.warehouse.hiveql.functions import binaries, containers, hive_json, json_paths
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DOUBLE,
    INT,
    STRING,
    Kind,
    Type,
    array_of,
    type_of,
)
from querybeat.warehouse.hiveql.values import Value, fill, listed, text, typed

JSON_READ = Library()

_TEXTS = array_of(STRING)
_OPENINGS = {Kind.ARRAY: "= '['", Kind.MAP: "= '{'", Kind.STRUCT: "= '{'"}
# In what follows, `node` is valid JSON with no space before it.
_IS_TEXT = """starts_with(node, '"')"""
_WORDS = Value(
    f"""CASE WHEN {_IS_TEXT} THEN json_extract_string(node, '$')
    WHEN node IN ('true', 'false') THEN node ELSE {hive_json.number_text("node")} END""",
    STRING,
)
_TRUTH = rf"""CASE WHEN {_IS_TEXT} THEN trim(json_extract_string(node, '$')) = 'true'
    ELSE node = 'true' OR regexp_full_match(node, '-?[1-9]\d*') END"""


@dataclass(frozen=True, slots=True)
class _Reader:
    """Jackson makes a number or a truth of any scalar, and takes 0 where it finds none."""

    call: Call

    def misfit(self, to: Type) -> Value:
        return text(str(self.call.failure(f"met a text that is no JSON of the type {to}")))

    def read(self, node: Value, to: Type) -> Value:
        opening = _OPENINGS.get(to.kind, "NOT IN ('[', '{')")
        checked = f"""CASE WHEN node IS NULL OR node = 'null' THEN NULL
            WHEN node[1] {opening} THEN {self._fitting(to).sql}
            ELSE error({self.misfit(to).sql}) END"""
        return typed(Value(where(checked, node=node.sql), to), to)

    def _fitting(self, to: Type) -> Value:
        if to.kind is Kind.ARRAY:
            return self._each(json_paths.elements_of("node"), to.parts[0])
        if to.kind is Kind.MAP:
            keys = "list_transform(json_keys(node), lambda name: CAST(to_json(name) AS VARCHAR))"
            values = "CAST(json_extract(node, '$.*') AS VARCHAR[])"
            return containers.zipped_map(
                self._each(keys, to.parts[0]), self._each(values, to.parts[1])
            )
        return self._struct(to) if to.kind is Kind.STRUCT else self._scalar(to)

    def _each(self, nodes: str, to: Type) -> Value:
        return each("child", Value(nodes, _TEXTS), lambda child: self.read(child, to))

    def _struct(self, to: Type) -> Value:
        """Keys match in either case, and one that is no field is an error."""
        names = [text(name) for name in to.names]
        last = "CAST(children[-list_position(list_reverse(labels), $1)] AS VARCHAR)"
        fields = [
            self.read(fill(last, STRING, name), part)
            for name, part in zip(names, to.parts, strict=True)
        ]
        record = typed(Value(f"row({listed(*fields)})", to), to)
        all_known = f"list_has_all([{listed(*names)}], labels)"
        checked = f"if({all_known}, {record.sql}, error({self.misfit(to).sql}))"
        labels = "list_transform(json_keys(node), lambda name: lower(name))"
        return Value(where(checked, labels=labels, children="json_extract(node, '$.*')"), to)

    def _scalar(self, to: Type) -> Value:
        dialect = self.call.dialect
        if to == BOOLEAN:
            return Value(_TRUTH, to)
        if to == BINARY:
            return binaries.from_base64(_WORDS)
        if to.is_integer:
            return low_bits(self._whole(BIGINT if to == BIGINT else INT), to)
        if to.is_floating:
            return typed(self._double(), to)
        if to.is_time:
            moment = convert(_WORDS, to, dialect)
            return Value(f"coalesce({moment.sql}, error({self.misfit(to).sql}))", to)
        return convert(_WORDS, to, dialect)

    def _double(self) -> Value:
        number = convert(_WORDS, DOUBLE, self.call.dialect)
        return fill("coalesce($1, CAST(node = 'true' AS DOUBLE))", DOUBLE, number)

    def _whole(self, to: Type) -> Value:
        """A whole number wraps round, but a text that holds too large a one counts as 0."""
        rounded = convert(self._double(), to, self.call.dialect)
        template = rf"""CASE WHEN regexp_full_match(node, '-?\d+')
            THEN coalesce(TRY_CAST(node AS HUGEINT), error($2))
            WHEN regexp_full_match(node, '"\s*[-+]?\d+\s*"')
            THEN coalesce(TRY_CAST(json_extract_string(node, '$') AS {to.sql}), 0) ELSE $1 END"""
        return fill(template, BIGINT, rounded, self.misfit(to))


@JSON_READ.function("json_read", 2)
def _json_read(call: Call) -> Value:
    written = call.constant_text(1)
    try:
        to = type_of(exp.DataType.build(written))
    except SqlglotError:
        raise call.failure(f"knows no type {written!r}") from None
    reader = _Reader(call)
    compact = f"CAST(json({hive_json.strictly_valid('$document')}) AS VARCHAR)"
    valid = f"""CASE WHEN regexp_matches($document, '[^\\x00- ]')
        THEN coalesce({compact}, error($misfit)) END"""
    return reader.read(
        bind(valid, STRING, document=call.arg(0, STRING), misfit=reader.misfit(to)), to
    )
