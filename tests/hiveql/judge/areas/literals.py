"""Literals, and how each type prints, also inside arrays, maps and structs."""

from tests.hiveql.judge.probes import CONTAINERS, SCALARS, Probe, Shape

PER_SEED = 200
RECORDED = 50

ESCAPES = r"""
    \n \t \r \b \0 \Z \\ \' \" \% \_ \a \f \v \x41 \q \u00e9 \u0041 \u001f \u007f \u2028 \101 \001
    \177 \200 \1 \12 \ud83d\ude00 a é 日 😀 / < % _ -- ; ` $
"""
CHARSETS = ["_UTF-8 0xE982B5", "_utf8 0x41c3a9", "_ISO-8859-1 0xE9", "_UTF-16BE 0x00410042"]
TIMES = [
    *("DATE '2020-1-3'", "DATE '0001-01-01'", "DATE '0000-12-31'", "DATE '1582-10-10'"),
    *("DATE '2020-01-03 10:00'", "DATE '2021-02-29'", "TIMESTAMP '2020-01-03 1:2:3.50'"),
    *("TIMESTAMP '2020-01-03T10:20'", "TIMESTAMP '0001-01-01 00:00:00'"),
    *("INTERVAL '1-2' YEAR TO MONTH", "INTERVAL '1 02:03:04.5' DAY TO SECOND"),
]
ODD = [
    *("CAST('NaN' AS DOUBLE)", "CAST('-Infinity' AS FLOAT)", "unhex('ff41')", "unhex('')"),
    *("CAST(big AS DOUBLE)", "CAST(whole AS FLOAT)", "CAST(price AS DECIMAL(3,3))", "NULL"),
]
WRAPPERS = [
    *("{0}", "{0}", "{0}", "typeof({0})", "CAST({0} AS STRING)", "array({0})", "array({0}, NULL)"),
    *("map('k', {0})", "named_struct('a', {0}, 'B', {1})", "array(struct({0}, array({1})))"),
]


def _digits(draw, *lengths):
    return "".join(draw.choices("0001234567899", k=draw.choice(lengths)))


def _number(draw):
    whole, fraction = _digits(draw, 1, 1, 2, 3, 10, 19, 38, 39), _digits(draw, 0, 1, 2, 5, 20, 40)
    exponent = f"{draw.choice('eE')}{draw.choice(['', '+', '-'])}{_digits(draw, 1, 1, 2)}"
    edge = 2 ** draw.choice([7, 15, 31, 63]) + draw.choice([-1, 0])
    short = f"{_digits(draw, 1, 3)}.{_digits(draw, 1, 4)}"
    forms = [
        *(whole, f"{whole}.{fraction}", f"{whole}.{fraction}BD", f"{whole}BD", f"{short}D"),
        *(f"{short}{exponent}", f"{short}{exponent}BD", f"{whole}D", f"{edge}"),
        f"{draw.choice([edge, _digits(draw, 2)])}{draw.choice('YSL')}",
    ]
    return draw.choice(["", "", "-"]) + draw.choice(forms)


def _string(draw):
    def one():
        quote = draw.choice("''\"")
        return quote + "".join(draw.choices(ESCAPES.split(), k=draw.randint(0, 4))) + quote

    return draw.choice(["", " "]).join(one() for _ in range(draw.choice([1, 1, 1, 2, 3])))


def _value(draw):
    return draw.choice(
        [
            *(_number(draw), _number(draw), _string(draw), draw.operand(*SCALARS, *CONTAINERS)),
            draw.choice([*CHARSETS, *TIMES, *ODD]),
        ]
    )


def probe(draw):
    if draw.random() < 0.08:
        key = draw.choice([draw.literal(), _string(draw), draw.choice(TIMES)])
        return Probe(f"map({key}, {_value(draw)})")
    return Probe(draw.choice(WRAPPERS).format(_value(draw), _value(draw)))


_QUERIES = [
    "SELECT 1.50, 0.00, 100.0, 1., 1e2BD, 1.50BD, 1e39BD, 1Y, 1S, 1L, 1D, 1e3, -2147483648",
    "SELECT 0.12345678901234567890123456789012345678901, 123456789012345678901234567890123456789",
    r"SELECT _UTF-8 0xC3A9, 'a''b', 'a' 'b', '\u00e9\101\Z\%\q', unhex('ff41')",
    "SELECT NULL, INTERVAL '1' DAY, INTERVAL '1-2' YEAR TO MONTH, array(INTERVAL '1' DAY)",
    "SELECT typeof(1.50), typeof(NULL), typeof(max(padded)), typeof(count(*)) FROM samples",
    "SELECT 0x1F",
    "SELECT 300Y",
    "SELECT DATE '2021-02-29'",
]
PINNED = [
    Probe("struct(single, real_number, price, padded, bytes, word, moment)"),
    *(Probe(query, Shape.QUERY) for query in _QUERIES),
]
KNOWN = []
