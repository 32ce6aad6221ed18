"""`$$...$$` and `$tag$...$tag$`, which hold their text as it is."""

import re
from itertools import chain, count

from querybeat.sql.quoting import quote_string
from querybeat.sql.scanning import TAG_NAME

OPENING = re.compile(rf"\$({TAG_NAME})\$")


def end_of(script: str, opening: re.Match[str]) -> int | None:
    """The offset past its closing tag. In `$run_id$$$` the macro keeps its own dollar."""
    closing = re.compile(re.escape(opening[0]) + r"(?!\$)").search(script, opening.end())
    return closing.end() if closing else None


def text_of(literal: str) -> str:
    tag_length = literal.index("$", 1) + 1
    return literal[tag_length:-tag_length]


def write_string(text: str) -> str:
    """Raw where that saves an escape, and else in quotes."""
    if not (("\\" in text or "'" in text) and is_visible(text)):
        return quote_string(text)
    tags = chain(["$$", "$text$"], (f"$text{number}$" for number in count(2)))
    taken = {f"${name}$" for name in re.findall(r"\$(\w*+)(?=\$)", f"${text}$")}
    tag = next(tag for tag in tags if tag not in taken)
    return f"{tag}{text}{tag}"


def is_visible(text: str) -> bool:
    """An editor would change a carriage return, or hide a control character."""
    return text.replace("\n", "").replace("\t", "").isprintable()
