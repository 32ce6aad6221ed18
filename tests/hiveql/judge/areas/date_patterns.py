"""Java's date patterns: printing by them, and reading text that fits them or nearly does."""

from tests.hiveql.judge import times
from tests.hiveql.judge.probes import Probe

PER_SEED = 250
RECORDED = 25

_LETTERS = "GuyyYDMMLddgQqwWEEecFahKkHHmmssSSAnNVvzOXxZ"
_BETWEEN = ["-", "-", " ", " ", ":", "/", ".", ", ", "", "'T'", "''", "' o''clock '", "%", "年"]
_ODD = ["[", "]", "[ ]", "T", "#", "'", "$1"]

# Each token with texts for it: first some that fit, and last some that may not.
_TEXTS = {
    "yyyy": ["2020", "2021", "1969", "1500", "9999", "0001", "0000", "20", "02020"],
    "uuuu": ["2020", "1900", "2000", "202"],
    "yy": ["20", "69", "99", "00", "2020"],
    "y": ["2020", "20", "7", "0"],
    "YYYY": ["2020", "2021"],
    "MM": ["02", "12", "01", "04", "07", "2", "13", "00"],
    "M": ["2", "12", "03", "002", "0"],
    "MMM": ["Feb", "DEC", "sep", "February", "Sept"],
    "MMMM": ["February", "may", "JUNE", "Feb"],
    "dd": ["03", "28", "29", "30", "31", "3", "32", "00"],
    "d": ["3", "31", "09", "0", "32"],
    "DDD": ["001", "060", "365", "366", "60", "000"],
    "D": ["1", "60", "366", "367"],
    "EEE": ["Mon", "tue", "WED", "Thu", "Fri", "Sat", "Sun", "Monday"],
    "EEEE": ["Monday", "saturday", "Sunday", "Mon"],
    "HH": ["00", "02", "12", "23", "24", "4", "25"],
    "H": ["0", "4", "13", "24"],
    "hh": ["01", "11", "12", "00", "13"],
    "h": ["1", "12", "0"],
    "kk": ["01", "24", "00"],
    "KK": ["00", "11", "12"],
    "mm": ["00", "00", "30", "59", "5", "60"],
    "m": ["0", "5", "59"],
    "ss": ["00", "00", "07", "59", "60"],
    "s": ["0", "7", "59"],
    "SSS": ["000", "123", "999", "1", "1234"],
    "S": ["0", "5", "55"],
    "SSSSSSSSS": ["123456789", "000000000", "123"],
    "a": ["AM", "PM", "pm", "P"],
    "Z": ["+0000", "-0800", "+0530", "Z", "+05:30"],
    "X": ["Z", "+01", "-0830", "+01:00"],
    "XXX": ["Z", "+05:30", "-08:00", "z", "+0100", "+19:00"],
    "xx": ["+0000", "-0330", "Z"],
    "z": [
        "UTC",
        "GMT",
        "PST",
        "EDT",
        "CET",
        "JST",
        "Z",
        "GMT+08:00",
        "-03:00",
        "Asia/Tokyo",
        "A/b",
    ],
    "VV": ["Europe/Paris", "America/New_York", "+01:00", "UTC"],
}
_DATES = [
    *("yyyy|-|MM|-|dd", "yyyy|-|MM|-|dd", "yyyy|MM|dd", "dd|/|MM|/|yyyy", "M|/|d|/|yy", "yy|MM|dd"),
    *("uuuu|.|M|.|d", "dd|-|MMM|-|yy", "MMMM| |d|, |y", "EEE|, |d| |MMM| |yyyy", "dd|MM|yyyy"),
    *("yyyy|DDD", "yyyy|-|D", "EEEE| |yyyy|-|MM|-|dd", "yyyy|-|MM", "MM|-|dd", "yyyy|M|d"),
    *("YYYY|-|MM|-|dd", "yyyy|-|mm|-|dd", "yyyy|-|MM|-|DDD", "yyyy|年|M|月|d|日", "dd|MMM|yyyy"),
]
_CLOCKS = [
    *("", "", " |HH|:|mm|:|ss", " |HH|:|mm|:|ss", "'T'|HH|:|mm|:|ss|.|SSS", "HH|mm|ss", " |HH"),
    *(" |H|:|m|:|s", " |hh|:|mm|:|ss", " |hh|:|mm| |a", " |h|a", " |HH|:|mm| |a", " |kk|:|mm"),
    *(" |KK| |a", " |HH|:|ss", " |mm|:|ss", " |HH|:|mm|:|ss|.|S", "HH|mm|ss|SSS", " |H|mm"),
    *(" |HH|:|mm|:|ss|.|SSSSSSSSS", "[| |HH|:|mm|[|:|ss|]|]", " |HH|:|mm|.|SSS"),
]
_ZONES = [*[""] * 10, " |Z", "X", "XXX", "xx", " |z", " |VV", "'Z'", "[|XXX|]"]


def _printing_pattern(draw):
    pattern = ""
    for _ in range(draw.randint(1, 4)):
        pattern += draw.choice(_LETTERS) * draw.choice([1, 1, 1, 2, 2, 2, 3, 4, 4, 5])
        pattern += draw.choice(_ODD if draw.random() < 0.04 else _BETWEEN)
    return pattern


def _written(draw, tokens):
    written = ""
    for token in tokens:
        if token == "[" and draw.random() < 0.4:
            break
        if token in _TEXTS:
            texts = _TEXTS[token]
            written += draw.choice(texts if draw.random() < 0.25 else texts[: len(texts) // 2 + 1])
        else:
            written += token.strip("'[]")
    return draw.choice([written] * 20 + [f" {written}", f"{written} ", f"{written}x", written[:-1]])


def _reading(draw):
    tokens = "|".join(map(draw.choice, (_DATES, _CLOCKS, _ZONES))).split("|")
    texts = [f"'{_written(draw, tokens)}'" for _ in range(10)]
    written = times.text(draw) if draw.random() < 0.1 else times.one_or_many(draw, texts)
    name = draw.choice(["unix_timestamp", "to_unix_timestamp"])
    return f'{name}({written}, "{"".join(tokens)}")'


def probe(draw):
    if draw.random() < 0.5:
        return Probe(_reading(draw))
    templates = [
        *['date_format({time}, "{pattern}")'] * 3,
        'from_unixtime({seconds}, "{pattern}")',
        'add_months({time}, few, "{pattern}")',
    ]
    seconds = ["whole", "big % 4000000000000", "1582979445"]
    operands = times.Operands(draw, pattern=_printing_pattern, seconds=seconds)
    return Probe(draw.choice(templates).format_map(operands))


PINNED = times.pinned(__file__)
KNOWN = []
