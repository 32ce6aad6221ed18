"""Text as Java holds it, where a character beyond the BMP counts as two.

DuckDB's text cannot hold a surrogate, so the character 0x100000 places further on stands for it.
"""

from querybeat.warehouse.hiveql.bindings import bind, rewritten
from querybeat.warehouse.hiveql.types import STRING
from querybeat.warehouse.hiveql.values import Value, text

_SHIFT = 0x100000
_FIRST_WIDE, _HIGH, _LOW = 0x10000, _SHIFT + 0xD800, _SHIFT + 0xDC00
HIGH_HALF, LOW_HALF = r"[\x{10D800}-\x{10DBFF}]", r"[\x{10DC00}-\x{10DFFF}]"
WIDE, _NARROW = r"[^\x00-\x{FFFF}]", r"[\x00-\x{FFFF}]"

_HALVES = f"""chr({_HIGH} + (unicode(piece) - {_FIRST_WIDE}) // 1024)
    || chr({_LOW} + unicode(piece) % 1024)"""
_WHOLE = f"""if(length(piece) = 1, '?',
    chr({_FIRST_WIDE} + (unicode(piece) - {_HIGH}) * 1024 + unicode(piece[2]) - {_LOW}))"""


def _rewriting(wide: str, rewrite: str) -> str:
    piece = f"if(unicode(piece) < {_FIRST_WIDE}, piece, {rewrite})"
    return f"""CASE WHEN strlen($content) = length($content) THEN $content
        ELSE {rewritten("$content", f"{_NARROW}+|{wide}", piece)} END"""


def units(content: Value) -> Value:
    """With each character beyond the BMP as its two halves."""
    if isinstance(content.literal, str) and all(
        ord(each) < _FIRST_WIDE for each in content.literal
    ):
        return text(content.literal)
    return bind(_rewriting(WIDE, _HALVES), STRING, content=content)


def characters(halved: Value) -> Value:
    """Undoes `units`. Java prints a half that is left alone as a question mark."""
    return bind(_rewriting(f"{HIGH_HALF}{LOW_HALF}|{WIDE}", _WHOLE), STRING, content=halved)


def half(unit: str) -> str:
    """SQL for the character that stands for a UTF-16 code unit."""
    return f"chr({unit} + if({unit} BETWEEN {0xD800} AND {0xDFFF}, {_SHIFT}, 0))"
