"""Functions of text and of bytes."""

import re

from tests.hiveql.judge import texts
from tests.hiveql.judge.probes import Probe
from tests.hiveql.judge.verdicts import Known

PER_SEED = 300
RECORDED = 0
PINNED = texts.pinned(__file__)


def _lacks_padding(trial):
    """Hive pads such a CHAR only if it has been through a sort or a table."""
    is_call = re.match(r"(upper|lower|ucase|lcase|concat)\(|\(.* \|\| ", trial.probe.sql)
    is_char = trial.hive.types == trial.ours.types and trial.hive.types[0].startswith("char")
    rows = trial.differing_rows()
    return (
        is_call
        and is_char
        and all(ours[0] and hive == [ours[0].rstrip(" ")] for _, hive, ours in rows)
    )


def _depends_on_folding(trial):
    """Whether Hive sees such a literal as a padded string depends on what stands around it."""
    as_bytes = r"(encode|unhex)\(CAST\('[^']*' AS CHAR"
    in_a_hashed_struct = r"^\w*hash\(.*struct\((.*, )?CAST\('[^']*' AS (VAR)?CHAR"
    return bool(re.search(f"{as_bytes}|{in_a_hashed_struct}", trial.probe.sql))


def _counts_its_buffer(trial):
    """Of a binary that is not the longest so far, Hive counts what earlier rows left behind."""
    of_bytes = (
        r"(octet|char|character)_length\((bytes\)|un(hex|base64)\(|encode\(|CAST\(.* BINARY\)\)$)"
    )
    if not re.match(of_bytes, trial.probe.sql) or trial.hive.types != trial.ours.types:
        return False
    return all(None not in hive + ours and hive > ours for _, hive, ours in trial.differing_rows())


KNOWN = [
    Known(
        "The padding of a CHAR in and out of a function",
        lambda trial: _lacks_padding(trial) or _depends_on_folding(trial),
    ),
    Known("`octet_length` or `character_length` of a BINARY", _counts_its_buffer),
]

GIVING_TEXT = [
    *(f"{name}(<any>)" for name in ("upper", "lower", "ucase", "lcase", "reverse", "quote", "hex")),
    *(f"{name}(<text>)" for name in ("trim", "ltrim", "rtrim", "initcap", "soundex", "upper")),
    "<trim>(<text>, <text>)", "trim(<side> <text> FROM <text>)", "trim(<side> FROM <text>)",
    "<substr>(<any>, <place>)", "<substr>(<any>, <place>, <place>)",
    "substring_index(<text>, <part>, <place>)",
    "<pad>(<any>, <size>, <any>)", "repeat(<any>, <size>)", "space(<size>)", "chr(<number>)",
    "concat(<any>, <any>)", "concat(<bounded>, <bounded>)", "(<any> || <any> || <text>)",
    "concat_ws(<text>, <text>, <text>)", "concat_ws(<part>, <texts>, <text>, <texts>)",
    "replace(<any>, <part>, <any>)", "translate(<text>, <text>, <text>)",
    "elt(<index>, <any>, <any>, <text>)", "base64(<bytes>)", "hex(<bytes>)",
    "decode(<bytes>, <charset>)", "decode(encode(<text>, <charset>), <charset>)",
    "mask(<masked>)", "mask(<masked>, <marks>)", "mask_hash(<masked>)",
    "<mask_n>(<masked>)", "<mask_n>(<masked>, <count>)", "<mask_n>(<masked>, <count>, <marks>)",
    "parse_url(<url>, <url_part>)", "parse_url(<url>, <url_part>)",
    "parse_url(<url>, 'QUERY', <key>)",
]  # fmt: skip
GIVING_OTHERS = [
    *(f"{name}(<sized>)" for name in ("length", "char_length", "character_length", "octet_length")),
    "ascii(<any>)", "levenshtein(<text>, <text>)", "find_in_set(<part>, <any>)",
    "instr(<any>, <part>)", "instr(<text>, <part>, <place>)",
    "instr(<text>, <part>, <place>, <size>)",
    "locate(<part>, <any>)", "locate(<part>, <text>, <index>)", "position(<part>, <text>)",
    "field(<any>, <any>, <any>)", "field(<text>, <text>, <text>, <text>)", "field(few, 1, <place>)",
    "<bytes>", "<bytes>", "substr(<bytes>, <place>, <place>)", "concat(<bytes>, <bytes>)",
    "sentences(<prose>)", "sentences(<text>, 'fr', 'FR')",
]  # fmt: skip
URLS = [
    "http://example.org", "https://u:p@example.org:8080/a/b.c?k=1&j=&k=2#top", "example.org/a",
    "HTTP://Example.org?k=ö", " ftp://h/a b ", "file:///tmp/x", "file:x", "s3://bucket/k?k=1",
    "http://h:x/", "http://h:/p#a?k=1", "http://[::1]:80/p", "http://[x]/", "http://a@b@c/d",
    "http:/p?k", "http:////p", "http://", "url:http://h/?", "mailto:a@b?k=1#c", "http://h#",
    "jar:file:/a.jar!/b", "http://h/a/../b?kk=1&k.=2", "", "http://h:99999999999/", "http://h h/",
]  # fmt: skip
PROSE = [
    "One", "two", "it's", "e.g.", "U.S.", "3.14", "1,000", "5%", "$5", "well-made", "a_b", "x1",
    ".", ".", "!", "?!", "...", ",", ";", "--", "(", ")", '"', "Été", "日本語です。", "\n", "😀",
]  # fmt: skip


def _prose(draw):
    parts = [draw.choice(PROSE) + draw.choice(["", " ", " "]) for _ in range(draw.randrange(9))]
    return texts.quoted("".join(parts))


def _nested_or_text(draw):
    if draw.random() < 0.1:
        return texts.filled(draw, draw.choice(GIVING_TEXT), SLOTS)
    return texts.any_text(draw)


SLOTS = {
    "text": _nested_or_text,
    "scalar": lambda draw: draw.operand(),
    "any": ["<text>", "<text>", "<scalar>"],
    "sized": ["<text>", "<text>", "<bytes>", "<scalar>"],
    "masked": ["<text>", "<scalar>", "<whole>", "day_of"],
    "bounded": lambda draw: draw.operand("char", "varchar"),
    "whole": lambda draw: draw.operand("tinyint", "smallint", "int", "bigint"),
    "number": lambda draw: draw.operand("int", "bigint", "smallint", "double", "decimal", "string"),
    "part": [
        "<text>",
        "''",
        "'a'",
        "'b'",
        "','",
        "'aa'",
        "'l'",
        "'😀'",
        "'.'",
        "substr(word, 2, 1)",
    ],
    "size": ["few", "few", "id", "tiny", "0", "1", "2", "3", "7", "-1", "NULL"],
    "place": ["<size>", "<size>", "<whole>", "-2", "id - 8"],
    "index": ["<place>", "<scalar>"],
    "texts": ["words", "array(<text>, <text>)", "array(padded)", "array()", "array(NULL, 'a')"],
    "bytes": [
        "bytes",
        "unhex(<text>)",
        "unbase64(<text>)",
        "encode(<text>, <charset>)",
        "CAST(<text> AS BINARY)",
    ],
    "charset": [
        "'UTF-8'",
        "'utf8'",
        "'UTF-16'",
        "'UTF-16BE'",
        "'UTF-16LE'",
        "'ISO-8859-1'",
        "'US-ASCII'",
        "'windows-1252'",
    ],
    "trim": ["trim", "ltrim", "rtrim"],
    "side": ["LEADING", "TRAILING", "BOTH"],
    "substr": ["substr", "substring", "mid"],
    "pad": ["lpad", "rpad"],
    "mask_n": ["mask_first_n", "mask_last_n", "mask_show_first_n", "mask_show_last_n"],
    "count": ["0", "1", "2", "5", "-1", "'3'", "NULL"],
    "mark": ["'*'", "'öx'", "''", "-1", "65", "NULL"],
    "marks": [
        "<mark>",
        "<mark>, <mark>, <mark>, <mark>, <field>",
        "-1, -1, -1, -1, <field>, <field>, <field>, <year>",
    ],
    "field": ["-1", "0", "9", "'7'", "12", "40"],
    "year": ["-1", "1900", "2024"],
    "url": lambda draw: texts.one_or_many(draw, URLS),
    "url_part": lambda draw: texts.one_or_many(
        draw, ["HOST", "PATH", "QUERY", "REF", "PROTOCOL", "FILE", "AUTHORITY", "USERINFO", "host"]
    ),
    "key": lambda draw: texts.one_or_many(draw, ["k", "j", "k.", "", "x"]),
    "prose": lambda draw: draw.varying(*(_prose(draw) for _ in range(10))),
}


def probe(draw):
    return Probe(texts.filled(draw, draw.choice(GIVING_TEXT + GIVING_OTHERS), SLOTS))
