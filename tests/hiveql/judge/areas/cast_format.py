"""CAST with FORMAT, from dates and timestamps to text and back."""

from tests.hiveql.judge import times
from tests.hiveql.judge.probes import Probe

PER_SEED = 250
RECORDED = 0  # A year with digits missing takes them from today, so it could not be replayed.

_FIELDS = """
    yyyy yyy yy y rrrr rr iyyy iyy iy i q mm mon month ww w iw ddd dd d id dy day
    hh hh12 hh24 mi ss sssss ff ff1 ff3 ff6 ff9 am pm a.m. p.m.
"""
_BETWEEN = ["-", "-", " ", " ", ":", "/", ".", ", ", ";", "", "", "T", "z", '"of %"', r"\'"]
_ODD = ["tzh", "x", "fm", "fx", '"', "_", '""']

# Each token with texts for it: first some that fit, and last some that may not.
_TEXTS = {
    "yyyy": ["2020", "2021", "1969", "1500", "9999", "0001", "20", "020", "", "20201"],
    "yyy": ["020", "999", "20", "2020"],
    "yy": ["20", "69", "99", "7", "2020"],
    "y": ["0", "9", "20"],
    "rrrr": ["2020", "49", "50", "1950", "5"],
    "rr": ["00", "49", "50", "99", "5"],
    "iyyy": ["2020", "2021", "2015", "1969", "20"],
    "iy": ["20", "21", "9"],
    "iw": ["01", "52", "53", "9", "00", "54"],
    "id": ["01", "7", "04", "0", "8"],
    "dy": ["Mon", "SUN", "thu", "Monday", "Mo"],
    "day": ["Monday", "WEDNESDAY", "sunday", "Friday   ", "Mon"],
    "mm": ["02", "12", "04", "2", "13", "00", ""],
    "mon": ["Feb", "DEC", "sep", "February", "2"],
    "month": ["February", "may", "SEPTEMBER", "June     ", "Feb"],
    "dd": ["03", "28", "29", "3", "31", "32", "0"],
    "ddd": ["001", "60", "365", "366", "0"],
    "hh24": ["00", "13", "23", "4", "24"],
    "hh12": ["01", "12", "11", "1", "00", "0", "13"],
    "hh": ["01", "12", "9", "13"],
    "mi": ["00", "59", "5", "60"],
    "ss": ["00", "59", "7", "60"],
    "sssss": ["00000", "86399", "61", "86400"],
    "ff": ["5", "123456000", "000001", "", "1234560000"],
    "ff3": ["123", "5", "001", "1234"],
    "am": ["AM", "pm", "p.m.", "A.M.", "xx"],
    "p.m.": ["a.m.", "P.M.", "pm", "am"],
    "tzh": ["+01", "-08", "15", "-3", "16"],
    "tzm": ["00", "30", "60"],
    "-": ["-", "-", "/", " - ", ""],
    " ": [" ", " ", "  ", "T"],
    ":": [":", ":", ".", "_"],
    "T": ["T", "t", " "],
    '"at"': ["at", "AT", "on"],
}
_DATES = [
    *("yyyy|-|mm|-|dd", "yyyy|-|mm|-|dd", "yyyy|mm|dd", "dd|-|mon|-|rr", "month| |dd|, |rrrr"),
    *("mm|/|dd|/|yy", "yyy|-|ddd", "ddd|y", "dd|month|yyyy", "iyyy|-|iw|-|id", "iy|iw|dy"),
    *("day| |iw| |iyyy", "yyyy|-|fm|mm|-|fm|dd"),
]
_INVALID = ["yyyy|-|mm", "yyyy|-|mm|-|dd|-|ddd", "yyyy|-|iw|-|id", "yyyy|-|mm|-|dd| |dy", "yyyy|q"]
_CLOCKS = [
    *("", "", "", " |hh24|:|mi|:|ss", "T|hh24|:|mi|:|ss|.|ff|Z", "hh24|mi|ss|ff3", " |sssss"),
    *(" |hh12|:|mi| |am", " |p.m.| |hh", " |hh|:|mi", ' |"at"| |hh24', " |mi", " |ss|.|ff"),
    " |hh24|:|mi| |tzh|:|tzm",
]


def _any_case(draw, token):
    return draw.choice([str.lower, str.upper, str.capitalize])(token)


def _printing(draw):
    pattern = ""
    for _ in range(draw.randint(1, 5)):
        pattern += draw.choice(["", "", "", "FM"]) + _any_case(draw, draw.choice(_FIELDS.split()))
        pattern += draw.choice(_ODD if draw.random() < 0.03 else _BETWEEN)
    value = draw.choice([times.date, times.timestamp, times.timestamp])(draw)
    to = draw.choice(["STRING"] * 4 + ["VARCHAR(8)", "CHAR(12)"])
    return f"CAST({value} AS {to} FORMAT '{pattern}')"


def _written(draw, tokens):
    written = ""
    for token in tokens:
        texts = _TEXTS.get(token, [token.replace("fm", "")])
        written += draw.choice(texts if draw.random() < 0.15 else texts[: len(texts) // 2 + 1])
    return draw.choice([written] * 20 + [f" {written}", f"{written} ", written[:-1]])


def _reading(draw):
    day = draw.choice(_INVALID if draw.random() < 0.05 else _DATES)
    tokens = f"{day}|{draw.choice(_CLOCKS)}".split("|")
    texts = [f"'{_written(draw, tokens)}'" for _ in range(10)]
    value = times.text(draw) if draw.random() < 0.1 else times.one_or_many(draw, texts)
    pattern = draw.choice(["", "", "", "FX"]) + _any_case(draw, "".join(tokens))
    return f"CAST({value} AS {draw.choice(['DATE', 'TIMESTAMP', 'TIMESTAMP'])} FORMAT '{pattern}')"


def probe(draw):
    return Probe(draw.choice([_printing, _reading])(draw))


PINNED = times.pinned(__file__)
KNOWN = []
