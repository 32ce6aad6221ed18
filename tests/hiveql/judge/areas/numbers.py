"""Functions of numbers, and those that print them."""

import re
from fractions import Fraction
from pathlib import Path

from tests.hiveql.judge.probes import INTEGERS, NUMBERS, SCALARS, TEXTS, Probe
from tests.hiveql.judge.verdicts import Known

PER_SEED = 500
RECORDED = 50
PINNED = [Probe(line) for line in Path(__file__).with_suffix(".sql").read_text().splitlines()]

OF_ONE = """abs acos asin atan cbrt ceil ceiling cos cosh degrees exp floor ln log log10 log2
    negative positive radians round bround sign sin sinh sqrt tan tanh""".split()  # noqa: SIM905
# The last digit of these is the same in Java and C, so another function may magnify it.
EXACT = ("abs", "ceil", "floor", "negative", "round", "bround", "sign", "sqrt")
TEMPLATES = (
    *("round({number}, {places})", "bround({number}, {places})") * 3,
    *("pmod({number}, {number})", "pmod({integer}, {integer})", "mod({number}, {number})"),
    *("pow({number}, {number})", "power({number}, {places})", "log({number}, {number})"),
    *("shiftleft({integer}, {int})", "shiftright({integer}, {int})", "bin({integer})"),
    *("shiftrightunsigned({integer}, {int})", "factorial({int})"),
    *("conv({digits}, {base}, {base})",) * 2,
    "width_bucket({strict}, {strict}, {strict}, {count})",
    "width_bucket({strict}, {bounds}, {count})",
    *("format_number({printable}, {count})", "format_number({printable}, {pattern})") * 2,
    *("printf('<{whole_format}>', {integer})", "printf('{any_format}|%<s', {scalar})"),
    *("printf('{fraction_format}', {fractional})",) * 2,
)
DOUBLES = (
    *("0.5D", "1.5D", "-2.5D", "0.125D", "1.005D", "2.675D", "-0.004D", "999.9995D", "1250D"),
    *("1e15", "1e22", "1.55e-300", "4.35e-5", "0.49999999999999994D", "-1D", "1D", "536870912D"),
    *("CAST('-Infinity' AS DOUBLE)", "CAST('NaN' AS DOUBLE)", "9.9999996e-5", "123456.5D"),
)
DECIMALS = ("0.5", "-0.05", "99.95", "-2.5", "1250.00", "0.004", "9" * 38 + "BD", "0." + "5" * 38)
DIGITS = (
    *("'ff'", "'-1A'", "'zz'", "'101'", "'12.9'", "'-0'", "'-'", "'FFFFFFFFFFFFFFFF'"),
    *("'9223372036854775808'", "'-9223372036854775809'", "'99999999999999999999999'"),
)
PATTERNS = (
    *("#", "0", "#.##", "#.00", ".##", "000.0#", "#,###", "#,##0.00", "##,##.###", "0.", "#%"),
    *("0.0‰", "$#,##0.00;($#)", "\\'#\\'0 o\\'\\'clock", "0.00;", "x0;x0", "###############.####"),
)


def number(draw):
    chance = draw.random()
    if chance < 0.15:
        return f"{draw.choice(EXACT)}({number(draw)})"
    return strict(draw) if chance < 0.85 else draw.operand(*TEXTS)


def strict(draw, kinds=NUMBERS):
    chance = draw.random()
    if chance < 0.2:
        return draw.varying(*DOUBLES)
    return draw.choice(DECIMALS) if chance < 0.27 else draw.operand(*kinds)


def specifier(draw, letters, flags, precisions=("",)):
    width, padding = draw.choice([("", ""), ("12", ""), ("9", "-"), ("14", "0" * bool(flags))])
    chosen = "".join(flag for flag in flags if draw.random() < 0.3)
    return f"%{padding}{chosen}{width}{draw.choice(precisions)}{draw.choice(letters)}"


def whole_format(draw):
    return specifier(draw, "d", "+,(") if draw.random() < 0.6 else specifier(draw, "oxX", "#")


def fraction_format(draw):
    letters, flags = draw.choice([("f", " ,(#"), ("f", "+,"), ("eE", "+(#"), ("gG", "+,(")])
    return specifier(draw, letters, flags, ("", ".0", ".1", ".2", ".5", ".20"))


SLOTS = {
    "number": number,
    "strict": strict,
    "printable": lambda draw: strict(draw, ("int", "bigint", "float", "double", "decimal")),
    "fractional": lambda draw: strict(draw, ("float", "double", "decimal")),
    "scalar": lambda draw: draw.operand(*SCALARS),
    "integer": lambda draw: draw.operand(*INTEGERS),
    "int": lambda draw: draw.operand("tinyint", "smallint", "int"),
    "places": lambda draw: draw.choice(
        [
            "few",
            "tiny",
            "NULL",
            "2Y",
            "1 + 1",
            "1L",
            *map(str, (0, 1, 2, 3, 5, 17, 20, 40, 301, -1, -2, -19, -40)),
        ]
    ),
    "count": lambda draw: draw.choice(["1", "2", "3", "10", "25", "id + 1", "abs(few) + 1"]),
    "bounds": lambda draw: draw.choice(["0, 100", "10, -10", "-1.5, 2.75", "0.1D, 1e3", "1Y, 7L"]),
    "digits": lambda draw: draw.choice([draw.varying(*DIGITS), draw.operand(*INTEGERS, *TEXTS)]),
    "base": lambda draw: draw.choice(
        ["2", "10", "10", "16", "36", "-10", "-16", "37", "few", "id"]
    ),
    "pattern": lambda draw: f"'{draw.choice(PATTERNS)}'",
    "whole_format": whole_format,
    "fraction_format": fraction_format,
    "any_format": lambda draw: specifier(draw, "ssSbB", "", ("", "", ".3")),
}


def probe(draw):
    if draw.random() < 0.3:
        return Probe(f"{draw.choice(OF_ONE)}({number(draw)})")
    return Probe(filled(draw.choice(TEMPLATES), SLOTS, draw))


def filled(template, slots, draw):
    return re.sub(r"\{(\w+)\}", lambda slot: slots[slot[1]](draw), template)


def is_hives_fault(trial):
    """conv() writes NUL for a digit, or pmod() rounds a sum that needs over 38 digits."""
    cells = [(str(hive[0]), str(ours[0])) for _, hive, ours in trial.differing_rows()]
    if trial.hive.types != trial.ours.types or not cells:
        return False
    if trial.probe.sql.startswith("conv("):
        return all("\0" in hive for hive, _ in cells)
    is_widest = trial.probe.sql.startswith("pmod(") and trial.hive.types[0].startswith(
        "decimal(38,"
    )
    return is_widest and all(differs_in_last_places(hive, ours) for hive, ours in cells)


def differs_in_last_places(hive, ours):
    return "None" not in (hive, ours) and abs(Fraction(hive) - Fraction(ours)) < 1e-17


def loses_a_wide_decimal(trial):
    """Where it casts one with over 20 whole digits to DOUBLE, though no CAST is written."""
    rows = trial.differing_rows()
    is_such = trial.hive.types == trial.ours.types == ["double"]
    is_lost = bool(rows) and all(hive == [None] for _, hive, _ in rows)
    return is_such and is_lost and bool(re.search(r"round\(-?\d{21,}BD", trial.probe.sql))


HIVES_FAULTS = "Hive's faults in totals, frames and `conv`"
KNOWN = [
    Known(HIVES_FAULTS, is_hives_fault),
    Known("`CAST` of a container, a wide decimal or another `CAST`", loses_a_wide_decimal),
]
