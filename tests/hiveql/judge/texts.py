"""Hard texts, and how the areas about text fill their templates."""

import re
from pathlib import Path

from tests.hiveql.judge.probes import Probe

WORDS = [
    *("", " ", "a", "aa", "aaa", "ab", "abab", "a,b", ",", "a.b.c", "x", "o", "ö", "É", "é́"),
    *("😀", "a😀b", "😀😁", "𐐀𐐨", "日本語", "straße", "İı", "ΟΔΟΣ ΑΣΑ", "ǆungla ﬁn", "ß"),
    *("hello wORLD-x\ty", "Ashcraft", "Pfister", "Tymczak", "O'Hara", "a\r\nb\r\n", "ab\n"),
    *("4a", "-1+f", "F", "YQ==YQ", "YW Jj-_", "Y", "Ab1-Cd2 ٣", "a:1,b:2,a:3,,c,", "a\u2028b"),
]  # fmt: skip


def quoted(text):
    escapes = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return "'" + "".join(escapes.get(character, character) for character in text) + "'"


def one_or_many(draw, texts):
    """A literal, or another text in each row."""
    if draw.random() < 0.3:
        return quoted(draw.choice(texts))
    return draw.varying(*map(quoted, texts))


def any_text(draw):
    return (
        one_or_many(draw, WORDS)
        if draw.random() < 0.6
        else draw.operand("string", "string", "varchar", "char")
    )


def filled(draw, template, slots):
    """`slots` maps the name in each `<name>` to a function of `draw`, or to a list of choices."""

    def one(found):
        source = slots[found[1]]
        return source(draw) if callable(source) else filled(draw, draw.choice(source), slots)

    return re.sub(r"<(\w+)>", one, template)


def pinned(area_file):
    """The expressions in the `.sql` file beside an area, one a line."""
    lines = Path(area_file).with_suffix(".sql").read_text().split("\n")
    return [Probe(line) for line in lines if line and not line.startswith("--")]
