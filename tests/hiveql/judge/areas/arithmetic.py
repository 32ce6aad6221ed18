"""The arithmetic and bit operators, and the order in which operators bind."""

from decimal import Decimal

from tests.hiveql.judge.probes import INTEGERS, NUMBERS, TEXTS, Probe

PER_SEED = 220
RECORDED = 25
KNOWN = []
PINNED = [
    Probe(sql)
    for sql in (
        *("small * wide", "wide * wide", "wide + wide", "wide - big", "wide / price", "wide / 7"),
        *("price / wide", "wide % CAST(big AS DECIMAL(38,0))", "CAST(big AS DECIMAL(38,0)) % wide"),
        *("NULL + price", "NULL * NULL", "tiny % NULL", "-NULL", "~NULL", "-2147483648", "+word"),
        *("few + 2 ^ 3", "2 * few ^ 1", "1 | few & 6", "few || 2 + 3", "-few ^ 3", "! few = 2"),
        *("few = 2 IS NULL", "flag = few < 2", "real_number / few", "whole DIV 7", "wide % -3L"),
        "`+`(`-`(few, 1), `*`(`/`(few, 2), `%`(`div`(few, 2), 3)))",
        "`&`(`|`(few, 8), `^`(`~`(few), 1))",
    )
]

# Integer overflow is an error here, and one such row would hide the rest.
LIMITS = {"tiny": 11, "small": 181, "whole": 46340, "big": 3037000499}
DECIMAL_TYPES = [(38, 0), (38, 6), (38, 18), (38, 37), (38, 38), (20, 10), (19, 0), (18, 9), (5, 5)]
CHAINED = ["+", "-", "*", "%", "&", "|", "^"]
UNARY = ["-{}", "+{}", "-(-{})", "- +{}"]


def probe(draw):
    shape = draw.choice([_any_types] * 4 + [_decimals] * 4 + [_bits, _chain, _unary])
    return Probe(shape(draw))


def _any_types(draw):
    operator = draw.choice("+-*/%")
    kinds = [draw.choice([*NUMBERS, "decimal", draw.choice(TEXTS)]) for _ in range(2)]
    sides = [draw.operand(kind) for kind in kinds]
    if operator in "+-*" and set(kinds) <= set(INTEGERS) and draw.random() < 0.9:
        sides = [_modest(side) for side in sides]
    return f" {operator} ".join(sides)


def _modest(side):
    if side in LIMITS:
        return f"if({side} BETWEEN -{LIMITS[side]} AND {LIMITS[side]}, {side}, NULL)"
    return side


def _decimals(draw):
    sides = [decimals_of_full_length(draw), draw.operand("decimal", "decimal", *INTEGERS)]
    if draw.random() < 0.6:
        sides[1] = decimals_of_full_length(draw)
    draw.shuffle(sides)
    return f" {draw.choice('+-*/%')} ".join(sides)


def decimals_of_full_length(draw):
    precision, scale = draw.choice(DECIMAL_TYPES)
    amounts = []
    for _ in range(draw.choice([4, 5, 7])):
        length = draw.choice([precision, precision, draw.randint(1, precision)])
        digits = draw.choices(draw.choice([range(10), range(10), [9], [0, 5]]), k=length)
        zeros = draw.choice([0, 0, precision - length])
        amounts.append(f"{Decimal((draw.randrange(2), (*digits, *[0] * zeros), -scale)):f}")
    listed = f"split('{' '.join(amounts)}', ' ')[id % {len(amounts)}]"
    return f"CAST({listed} AS DECIMAL({precision},{scale}))"


def _bits(draw):
    left, right = draw.operand(*INTEGERS), draw.operand(*INTEGERS)
    return draw.choice([f"{left} {sign} {right}" for sign in ("&", "|", "^", "DIV")] + [f"~{left}"])


def _chain(draw):
    words = [draw.choice(["few", "id", "-few", "~id"])]
    for _ in range(draw.randint(2, 4)):
        words += [draw.choice(CHAINED), draw.choice(["few", "id", "3", "-2", "~5"])]
    ending = draw.choice(["", "", " = few", " < id IS NULL", " DIV 2", " IN (0, 1) = flag"])
    return draw.choice(["", "", "NOT "]) + " ".join(words) + ending


def _unary(draw):
    operand = _modest(draw.operand(*NUMBERS, *TEXTS))
    return draw.choice(UNARY).format(f"({operand})")
