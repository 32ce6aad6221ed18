"""Between bytes and text: hexadecimal, Base64 and character sets."""

import codecs
import re

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.bindings import bind, joined, rewritten, where
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.functions import utf16
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import BIGINT, BINARY, INT, STRING
from querybeat.warehouse.hiveql.values import Value, build, fill, text

BINARIES = Library()
function = BINARIES.function

_ONE_BYTE_EACH = re.compile(
    r"ascii|iso8859-([1-579]|1[35])|cp125[0-47]|koi8-[ru]|cp437|cp850|cp866"
)
_NO_CHARACTER = "\ufffd"
_SWAPPED = r"regexp_replace({}, '(..)(..)', '\2\1', 'g')"


def bytes_of(call: Call, position: int = 0) -> Value:
    """Anything but a binary counts as its text."""
    value = call.args[position]
    if value.type == BINARY:
        return value
    return convert(call.arg(position, STRING), BINARY, call.dialect)


def numbers_in(digits: str, size: int = 2) -> str:
    """SQL for the list of numbers in hexadecimal text, each `size` digits long."""
    found = f"regexp_extract_all({digits}, '.{{{size}}}')"
    fitting = "BIGINT" if size < 16 else "UBIGINT"
    return f"list_transform({found}, lambda digits: CAST('0x' || digits AS {fitting}))"


@function("octet_length", 1)
def _octet_length(call: Call) -> Value:
    return build("octet_length($1)", INT, bytes_of(call))


@function("hex", 1)
def _hex(call: Call) -> Value:
    source = call.args[0].type
    as_number = source.is_integer if call.dialect is Dialect.HIVE else source.is_number
    return fill("hex($1)", STRING, call.arg(0, BIGINT) if as_number else bytes_of(call))


@function("unhex", 1)
def _unhex(call: Call) -> Value:
    """Hive reads each pair as a number, which may have a sign."""
    cases = "WHEN regexp_full_match($digits, '[[:xdigit:]]*') THEN unhex($digits)"
    if call.dialect is Dialect.HIVE:
        negated = "printf('%02x', -CAST('0x' || piece[2] AS INTEGER) & 255)"
        byte = f"if(piece[1] = '-', {negated}, replace(piece, '+', '0'))"
        signed = f"""CASE WHEN regexp_full_match(even, '([-+[:xdigit:]][[:xdigit:]])*')
            THEN unhex({rewritten("even", "..", byte)}) END"""
        cases += " ELSE " + where(signed, even="repeat('0', strlen($digits) % 2) || $digits")
    return bind(f"CASE {cases} END", BINARY, digits=call.arg(0, STRING))


@function("base64", 1)
def _base64(call: Call) -> Value:
    return fill("base64($1)", STRING, bytes_of(call))


def from_base64(content: Value) -> Value:
    """Stops at the padding, skips what is no digit, and takes the digits meant for URLs too."""
    digits = "translate(regexp_replace($content, '(?s)=.*|[^\\w+/=-]+', '', 'g'), '-_', '+/')"
    whole = "if(length(digits) % 4 = 1, digits[:-2], digits || repeat('=', -length(digits) & 3))"
    return bind(where(f"from_base64({whole})", digits=digits), BINARY, content=content)


@function("unbase64", 1)
def _unbase64(call: Call) -> Value:
    return from_base64(call.arg(0, STRING))


def _charset(call: Call) -> str:
    """Python's name for it."""
    written = call.constant_text(1)
    try:
        name = codecs.lookup(written).name
    except (LookupError, ValueError):
        name = ""
    if name in ("utf-8", "utf-16", "utf-16-be", "utf-16-le") or _ONE_BYTE_EACH.fullmatch(name):
        return name
    raise unsupported(f"{call.name}() with the character set {written!r}")


def _alphabet(charset: str) -> Value:
    """The characters of the bytes from 0 to 255."""
    return text(bytes(range(256)).decode(charset, "replace"))


def _misfit(call: Call) -> Value:
    what = "a character that is not in" if call.name == "encode" else "bytes that are no text in"
    return text(str(call.failure(f"met {what} {call.constant_text(1)}")))


@function("encode", 2)
def _encode(call: Call) -> Value:
    charset = _charset(call)
    if charset == "utf-8":
        return bytes_of(call)
    content = call.arg(0, STRING)
    if not charset.startswith("utf-16"):
        byte = f"""if(piece = '{_NO_CHARACTER}' OR NOT contains($alphabet, piece), error($misfit),
            printf('%02x', instr($alphabet, piece) - 1))"""
        template = f"unhex({rewritten('$content', '(?s).', byte)})"
        return bind(
            template, BINARY, content=content, alphabet=_alphabet(charset), misfit=_misfit(call)
        )
    digits = rewritten("$content", "(?s).", "printf('%04x', unicode(piece) & 65535)")
    if charset == "utf-16-le":
        digits = _SWAPPED.format(digits)
    if charset == "utf-16":
        digits = f"if($content = '', '', 'feff') || {digits}"
    return bind(f"unhex({digits})", BINARY, content=utf16.units(content))


@function("decode", 2)
def _decode(call: Call) -> Value:
    charset, encoded = _charset(call), bytes_of(call)
    if charset == "utf-8":
        return convert(encoded, STRING, call.dialect)
    if charset.startswith("utf-16"):
        return _from_utf16(encoded, charset, _misfit(call))
    decoded = joined(
        f"list_transform({numbers_in('hex($encoded)')}, lambda byte: $alphabet[byte + 1])"
    )
    template = where(
        f"if(contains(decoded, '{_NO_CHARACTER}'), error($misfit), decoded)", decoded=decoded
    )
    return bind(
        template, STRING, encoded=encoded, alphabet=_alphabet(charset), misfit=_misfit(call)
    )


def _from_utf16(encoded: Value, charset: str, misfit: Value) -> Value:
    written = "hex($encoded)"
    swapped = _SWAPPED.format(written)
    by_its_mark = (
        f"regexp_replace(if(starts_with({written}, 'FFFE'), {swapped}, {written}), '^FEFF', '')"
    )
    big_endian = {"utf-16-be": written, "utf-16-le": swapped, "utf-16": by_its_mark}[charset]
    unit = utf16.half("CAST(unit AS INTEGER)")
    halves = joined(f"list_transform({numbers_in('big_endian', 4)}, lambda unit: {unit})")
    well_formed = "'(([^D].|D[0-7])..|D[89AB]..D[C-F]..)*'"
    checked = f"if(NOT regexp_full_match(big_endian, {well_formed}), error($misfit), {halves})"
    template = where(checked, big_endian=big_endian)
    return utf16.characters(bind(template, STRING, encoded=encoded, misfit=misfit))
