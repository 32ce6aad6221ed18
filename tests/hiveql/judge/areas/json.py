"""get_json_object and json_read, over sound and damaged JSON."""

from tests.hiveql.judge import texts
from tests.hiveql.judge.probes import Probe

PER_SEED = 120
RECORDED = 0
PINNED = texts.pinned(__file__)
KNOWN = []

SCALARS = [
    *("1", "-0", "42", "1.50", "1e2", "-1.5E-7", "12345678.9", "0.0001", "3000000000", "1e999"),
    *("123456789012345678901234567890", "true", "false", "null", '""', '"x"', '"7"', '"null"'), *(
    '"ö😀"', r'"\u00e9\/\n\"\\"', r'"\ud83d\ude00"', '"a,]"', '"1e5"', '"[1]"', '"tab\there"',
    r'"\q"', ),
]  # fmt: skip
KEYS = ["a", "a", "a", "b", "b", "k", "a b", "A", "0", "ö"]
DAMAGE = [
    " {} ", "{} x", "{}}}", "\n{}", "x{}", "[{},]", '{{"a":NaN,"b":{}}}', "{{'a':{}}}", '{{"a":{}',
]  # fmt: skip
STEPS = [
    *[".a"] * 5, ".b", ".b", "[0]", "[0]", "[1]", "[*]", "[*]", ".k", ".a b", ".0", ".ö", ".*",
    "['a']", ".", ".[0]", "[]", "[-1]",
]  # fmt: skip
TYPED = {
    **dict.fromkeys(
        ("int", "bigint", "tinyint", "double", "float", "boolean", "string", "varchar(2)"), SCALARS
    ),
    "decimal(9,2)": ["1", "1.25", '"2.5"', '"x"', "null"],
    "date": ['"2020-02-29"', "null"],
    "timestamp": ['"2020-02-29 01:02:03.5"', '"2020-02-29T01:02:03"', "null"],
}


def _value(draw, depth):
    chance = draw.random() if depth else 1
    if chance < 0.5:
        keys = (
            draw.choices(KEYS, k=3) if draw.random() < 0.1 else dict.fromkeys(draw.sample(KEYS, 3))
        )
        return "{" + ", ".join(f'"{key}":{_value(draw, depth - 1)}' for key in keys) + "}"
    if chance < 0.8:
        return "[" + ",".join(_value(draw, depth - 1) for _ in range(draw.randrange(4))) + "]"
    return draw.choice(SCALARS)


def _document(draw):
    sound = _value(draw, draw.choice([1, 2, 3]))
    return texts.quoted(draw.choice(DAMAGE).format(sound) if draw.random() < 0.2 else sound)


def _path(draw):
    steps = draw.choices(STEPS, k=draw.choice([0, 1, 1, 2, 2, 3]))
    return texts.quoted(("$" if draw.random() < 0.97 else "") + "".join(steps))


def _read(draw):
    name = draw.choice(list(TYPED))
    shape, form = draw.choice([
        ("{}", "{}"), ("array<{}>", "[{0}, null, {0}]"), ("map<string,{}>", '{{"b":null,"a":{0}}}'),
        ("struct<a:{},b:array<int>>", '{{"A":{0}}}'),
    ])  # fmt: skip
    documents = draw.varying(*(texts.quoted(form.format(leaf)) for leaf in TYPED[name]), "' '")
    return f"json_read({documents}, '{shape.format(name)}')"


def probe(draw):
    chance = draw.random()
    if chance < 0.2:
        return Probe(_read(draw))
    documents = draw.varying(*(_document(draw) for _ in range(8)), "word")
    if chance < 0.85:
        return Probe(f"get_json_object({documents}, {_path(draw)})")
    # Hive remembers how it read a text for an earlier row's path, so no two rows share one.
    paths = draw.varying(*(_path(draw) for _ in range(7)), "NULL")
    return Probe(f"get_json_object({documents} || space(id), {paths})")
