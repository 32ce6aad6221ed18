"""Java's regular expressions, in each function that takes one."""

from tests.hiveql.judge import texts
from tests.hiveql.judge.probes import Probe

PER_SEED = 200
RECORDED = 0
PINNED = texts.pinned(__file__)
KNOWN = []

GRAMMAR = {
    "whole": [
        "<flags><run>",
        "<run>",
        "<run>",
        "<run>|<run>",
        "^<run>",
        "<run>$",
        "(<run>)<run>",
        "",
    ],
    "flags": ["(?i)", "(?s)", "(?m)", "(?iu)", "(?x) "],
    "run": ["<piece>", "<piece>", "<piece><piece>", "<piece><piece><piece>"],
    "piece": ["<atom>", "<atom>", "<atom>", "<atom><count>", "<atom><count>", "<anchor>"],
    "count": ["*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,}"],
    "anchor": ["^", "$", "$", r"\b", r"\B", r"\A", r"\z", r"\Z"],
    "atom": [*["<letter>"] * 4, *["<class>"] * 4, "(<run>)", "(<piece>|<piece>)", "(?:<run>)"],
    "letter": [*"aaabblo,: öÉA😀]}", r"\.", r"\n", r"\x61", r"\0141", r"\Qa.\E", r"\\", r"\t"],
    "class": [
        ".",
        ".",
        ".",
        r"\d",
        r"\w",
        r"\W",
        r"\s",
        r"\S",
        r"\h",
        r"\v",
        r"\R",
        "[ab]",
        "[^a]",
        "[a-z]",
        "[^a-z,]",
        "[a-z&&[^aeo]]",
        "[a[0-9]]",
        "[]a]",
        r"[\w-]",
        r"[^\s,]",
        "[à-ö]",
        *(r"\p{L}", r"\P{L}", r"\p{Lu}", r"\p{Alpha}", r"\p{Punct}", r"\p{IsHan}", r"[\p{Ll}1]"),
    ],
}
BEYOND_RE2 = [r"(a)\1", "a(?=b)", "(?<!a)b", "a*+", "(?>a)", "(", "[a", "*", r"\y", "a{2000}"]
COMPUTED = [
    "", "a", ",", "b*", "(a)(b)?", "(.)", "([^a]+)", r"(\s)", "^(a)", "(b)$", "(?i)(A)", r"(\d+|l)",
]  # fmt: skip
REPLACEMENTS = ["", "", "-", "-", "ö😀", "[$0]", "$1", "$1$10", r"\$", r"\\", r"\n"]


def _pattern(draw):
    chance = draw.random()
    if chance < 0.12:
        return draw.varying(*map(texts.quoted, COMPUTED), "NULL")
    if chance < 0.14:
        return texts.quoted(draw.choice(BEYOND_RE2))
    return texts.quoted(texts.filled(draw, "<whole>", GRAMMAR))


SLOTS = {
    "call": [
        "(<text> RLIKE <pattern>)",
        "(<text> NOT REGEXP <pattern>)",
        "split(<any>, <pattern>)",
        "regexp_extract(<any>, <pattern>, <group>)",
        "regexp_extract(<text>, <pattern>, 0)",
        "regexp_replace(<any>, <pattern>, <replacement>)",
        "regexp_replace(<text>, <pattern>, '<$0>')",
        "str_to_map(<text>)",
        "str_to_map(<text>, <pattern>, <pattern>)",
    ],
    "text": texts.any_text,
    "scalar": lambda draw: draw.operand(),
    "any": ["<text>", "<text>", "<text>", "<scalar>"],
    "pattern": _pattern,
    "group": ["0", "1", "1", "id % 2"],
    "replacement": lambda draw: texts.one_or_many(draw, draw.sample(REPLACEMENTS, 2)),
}


def probe(draw):
    return Probe(texts.filled(draw, "<call>", SLOTS))
