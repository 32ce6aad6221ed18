"""The hashes by which Hive fills buckets. Each is worked out as a BIGINT from 0 to 2^32 - 1."""

from collections.abc import Callable

from querybeat.warehouse.hiveql.bindings import bind, each, let, refusal, where
from querybeat.warehouse.hiveql.casts import low_bits
from querybeat.warehouse.hiveql.functions.binaries import numbers_in
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import BIGINT, INT, VOID, Kind, array_of
from querybeat.warehouse.hiveql.values import Value, fill, listed, text

HASHES = Library()

Hasher = Callable[[Value], Value]

_MASK = 2**32 - 1
_MURMUR_SEED = 104729


def _polynomial(numbers: str, start: int = 0) -> str:
    step = f"(total * 31 + term) & {_MASK}"
    return f"list_reduce({numbers}, lambda total, term: {step}, CAST({start} AS BIGINT))"


def _of_bytes(start: int) -> str:
    signed = f"list_transform({numbers_in('hex($value)')}, lambda byte: xor(byte, 128) - 128)"
    return _polynomial(signed, start)


def _folded(long: str) -> str:
    return where("xor(long >> 32, long)", long=long)


def _bits(number: str, floating: str, whole: str) -> str:
    """Java has one NaN."""
    one_nan = f"if(isnan({number}), CAST('NaN' AS {floating}), {number})"
    return f"CAST(CAST({one_nan} AS BIT) AS {whole})"


_FLOAT_BITS = _bits("$value", "FLOAT", "INTEGER")
_DOUBLE_BITS = _bits("$value", "DOUBLE", "BIGINT")
_DAYS = "($value - DATE '1970-01-01')"
_NANOS = "(microsecond($value) % 1000000 * 1000)"
_SECONDS = f"((epoch_us($value) - {_NANOS} // 1000) // 1000000)"
# A decimal's digits, without the zeros that end its fraction.
_DIGITS = r"regexp_replace(CAST($value AS VARCHAR), '(\.\d*?)0*$', '\1')"
_UNSCALED = "CAST(regexp_replace(replace(digits, '.', ''), '^-?$', '0') AS HUGEINT)"
_MAGNITUDE = _polynomial(numbers_in("lpad(hex(abs(unscaled)), 32, '0')", 8))
_BIG_DECIMAL = where(
    where(
        f"31 * sign(unscaled) * {_MAGNITUDE} + length(split_part(digits, '.', 2))",
        unscaled=_UNSCALED,
    ),
    digits=_DIGITS,
)
_JAVA_HASHES = {
    **dict.fromkeys((Kind.TINYINT, Kind.SMALLINT, Kind.INT), "$value"),
    **dict.fromkeys((Kind.VARCHAR, Kind.CHAR, Kind.BINARY), _of_bytes(start=1)),
    Kind.BOOLEAN: "$value",
    Kind.BIGINT: _folded("$value"),
    Kind.FLOAT: _FLOAT_BITS,
    Kind.DOUBLE: _folded(_DOUBLE_BITS),
    Kind.DECIMAL: _BIG_DECIMAL,
    Kind.STRING: _of_bytes(start=0),
    Kind.DATE: _DAYS,
    Kind.TIMESTAMP: f"""if($value < DATE '1582-10-15', error($julian),
        {_folded(f"CAST({_SECONDS} AS HUGEINT) * {2**30} + {_NANOS}")} & {_MASK})""",
}


def _written(number: str, stored_as: str) -> str:
    """Its bytes in hexadecimal, the highest first."""
    return f"hex(CAST(CAST(CAST({number} AS {stored_as}) AS BIT) AS BLOB))"


def _variable_length(number: str) -> str:
    """Hadoop's VLong: one byte if that is enough, or else one for the sign and the length."""
    long = where(
        "hex(if(number < 0, 136, 144) - length(bytes) // 2) || bytes",
        bytes="hex(unhex(hex(if(number < 0, ~number, number))))",
    )
    return where(
        f"if(number BETWEEN -112 AND 127, {_written('number', 'TINYINT')}, {long})", number=number
    )


_STORED_TIMESTAMP = where(
    f"""CASE WHEN seconds >> 31 <> 0
        THEN flagged || {_variable_length("-fraction - 1")} || {_variable_length("seconds >> 31")}
        WHEN fraction > 0 THEN flagged || {_variable_length("fraction")}
        ELSE {_written("seconds", "INTEGER")} END""",
    seconds=_SECONDS,
    fraction=f"CAST(reverse(lpad(CAST({_NANOS} AS VARCHAR), 9, '0')) AS BIGINT)",
    flagged=f"hex(({_SECONDS} & {_MASK}) | {2**31})",
)
_SHORTEST_BYTES = rf"""regexp_replace(lpad(hex({_UNSCALED}), 32, '0'),
    '^(?:00)+([0-7])|^(?:FF)+([89A-F])', '\1\2')"""
_MURMURED_BYTES = {
    **dict.fromkeys((Kind.STRING, Kind.VARCHAR, Kind.CHAR), "hex($value)"),
    Kind.SMALLINT: _written("$value", "SMALLINT"),
    Kind.INT: _written("$value", "INTEGER"),
    Kind.BIGINT: _written("$value", "BIGINT"),
    # Hive takes the bits for a number, and makes that a float again.
    Kind.FLOAT: _written(_FLOAT_BITS, "FLOAT"),
    Kind.DOUBLE: _written(_DOUBLE_BITS, "DOUBLE"),
    Kind.DECIMAL: where(_SHORTEST_BYTES, digits=_DIGITS),
    Kind.DATE: _written(_DAYS, "INTEGER"),
    Kind.TIMESTAMP: _STORED_TIMESTAMP,
}


def _times(word: str, factor: int) -> str:
    return f"CAST((CAST({word} AS UBIGINT) * CAST({factor} AS UBIGINT)) & {_MASK} AS BIGINT)"


def _rotated(word: str, turn: int) -> str:
    return where(f"((word << {turn}) | (word >> {32 - turn})) & {_MASK}", word=word)


def _scrambled(word: str) -> str:
    return _times(_rotated(_times(word, 0xCC9E2D51), 15), 0x1B873593)


def _smeared(word: str, shift: int) -> str:
    return where(f"xor(word, word >> {shift})", word=word)


def _murmur3(written: str) -> str:
    """The 32-bit hash of bytes in hexadecimal. Hive lets the last few bytes keep their sign."""
    word = " + ".join(f"bytes[place + {byte + 1}] * {256**byte}" for byte in range(4))
    words = f"list_transform(range(0, len(bytes) - 3, 4), lambda place: {word})"
    absorbed = f"xor(state, {_scrambled('block')})"
    step = f"({_rotated(absorbed, 13)} * 5 + {0xE6546B64}) & {_MASK}"
    body = f"list_reduce({words}, lambda state, block: {step}, CAST({_MURMUR_SEED} AS BIGINT))"
    signed = f"((xor(byte, 128) - 128) * (1 << 8 * (place - 1))) & {_MASK}"
    rest = f"list_transform(bytes[len(bytes) // 4 * 4 + 1:], lambda byte, place: {signed})"
    tail = _scrambled(f"coalesce(list_bit_xor({rest}), 0)")
    mixed = _smeared(f"xor(xor({body}, {tail}), len(bytes))", 16)
    mixed = _smeared(_times(_smeared(_times(mixed, 0x85EBCA6B), 13), 0xC2B2AE35), 16)
    return where(mixed, bytes=numbers_in(written))


def _scalar(template: str, value: Value) -> Value:
    julian = refusal("hash() of a timestamp before October 1582")
    hashed = f"coalesce(CAST({template} AS BIGINT) & {_MASK}, 0)"
    return bind(hashed, BIGINT, value=value, julian=julian)


def _java_hash(value: Value) -> Value:
    if value.type.parts or value.type == VOID:
        return _of_container(value, _java_hash)
    if value.type.kind not in _JAVA_HASHES:
        raise unsupported(f"hash() of the type {value.type}")
    return _scalar(_JAVA_HASHES[value.type.kind], value)


def _murmur_hash(value: Value) -> Value:
    if value.type.parts or value.type == VOID:
        return _of_container(value, _murmur_hash)
    if value.type.kind in (Kind.BOOLEAN, Kind.TINYINT):
        return _java_hash(value)
    # Of a binary, Hive hashes the whole buffer, with what earlier rows have left in it.
    if value.type.kind not in _MURMURED_BYTES:
        raise unsupported(f"murmur_hash() of the type {value.type}")
    return _scalar(_murmur3(_MURMURED_BYTES[value.type.kind]), value)


def _combined(hashes: list[Value]) -> Value:
    if len(hashes) == 1:
        return hashes[0]
    return Value(_polynomial(f"CAST([{listed(*hashes)}] AS BIGINT[])"), BIGINT)


def _of_container(whole: Value, hasher: Hasher) -> Value:
    """NULL gives 0."""
    parts = whole.type.parts

    def of_entry(entry: Value) -> Value:
        key, value = (
            Value(f"{entry.sql}['key']", parts[0]),
            Value(f"{entry.sql}['value']", parts[1]),
        )
        return fill("xor($1, $2)", BIGINT, hasher(key), _java_hash(value))

    def of_fields(record: Value) -> Value:
        fields = zip(whole.type.names, parts, strict=True)
        return _combined(
            [
                hasher(fill("struct_extract($1, $2)", part, record, text(name)))
                for name, part in fields
            ]
        )

    match whole.type.kind:
        case Kind.ARRAY:
            return fill(f"coalesce({_polynomial('$1')}, 0)", BIGINT, each("element", whole, hasher))
        case Kind.MAP:
            entries = each("entry", fill("map_entries($1)", array_of(VOID), whole), of_entry)
            return fill(f"CAST(coalesce(list_sum($1), 0) & {_MASK} AS BIGINT)", BIGINT, entries)
        case Kind.STRUCT:
            return let(of_fields, record=whole)
    return Value("CAST(0 AS BIGINT)", BIGINT)


@HASHES.function("hash|murmur_hash", 0, MANY)
def _hash(call: Call) -> Value:
    hasher = _java_hash if call.name == "hash" else _murmur_hash
    return low_bits(_combined([hasher(value) for value in call.args]), INT)
