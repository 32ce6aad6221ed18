"""Operands that the areas of dates and times share."""

import re
from pathlib import Path

from tests.hiveql.judge.probes import Probe, Shape

DAYS = [
    *("2020-02-29", "2021-02-28", "2019-01-31", "2020-04-30", "2021-01-03", "2020-12-31"),
    *("2024-12-30", "2016-01-01", "2021-03-28", "2021-11-07", "1970-01-01", "1969-12-31"),
    *("1900-02-28", "1883-11-18", "1582-10-10", "1500-03-01", "0001-01-01", "9999-12-31"),
]
CLOCKS = [
    *("00:00:00", "00:59:59.999", "01:30:00", "02:30:00", "09:05:03.01", "12:00:00"),
    *("13:14:15.000016", "23:59:59.999999"),
]
LOOSE_TEXTS = [
    *("", " ", "x", "2020", "2020-02", "2020-2-3", "20-2-3", "2020-02-30", "0000-00-00"),
    *("2020-02-031", "2020-02-03x", "2020-2-3 x", " 2020-02-03  ", "2020/02/03", "20200203"),
    *("2020-02-03 04", "2020-02-03 04:05", "2020-2-3 4:5:6", "2020-02-03 24:00:00"),
    *("2020-02-03 04:05:60", "2020-02-03 04:05:06.", "2020-02-03 04:05:06.1234560001"),
    *("2020-02-03T04:05", "2020-02-03T04:05:06.7", "2020-02-03T04:05:06Z", "2020-02-03  04:05:06"),
    *("2020-02-03 23:05:06 UTC", "2020-02-03 23:05:06-08:00", "2020-02-03 04:05:06 Asia/Tokyo"),
    *("2020-02-03 04:05:06 PM", "25:00:00", "03-02-2020"),
]


def moment_text(draw):
    return f"{draw.choice(DAYS)} {draw.choice(CLOCKS)}"


def one_or_many(draw, literals):
    """A constant, or one that differs from row to row."""
    return draw.varying(*literals) if draw.random() < 0.7 else draw.choice(literals)


def date(draw):
    if draw.random() < 0.3:
        return "day_of"
    return one_or_many(draw, [f"DATE '{day}'" for day in DAYS])


def timestamp(draw):
    if draw.random() < 0.3:
        return "moment"
    return one_or_many(draw, [f"TIMESTAMP '{moment_text(draw)}'" for _ in range(10)])


def local_timestamp(draw):
    return f"CAST({timestamp(draw)} AS TIMESTAMP WITH LOCAL TIME ZONE)"


def text(draw):
    texts = [*LOOSE_TEXTS, *DAYS, *(moment_text(draw) for _ in range(10))]
    written = one_or_many(draw, [f"'{each}'" for each in texts])
    written = draw.choice([written] * 4 + ["date_text", "date_text", "word"])
    return draw.choice(["{}"] * 4 + ["CAST({} AS CHAR(30))", "CAST({} AS VARCHAR(19))"]).format(
        written
    )


def any_time(draw):
    if draw.random() < 0.04:
        return draw.choice(["NULL", "CAST(NULL AS DATE)", "CAST(NULL AS STRING)"])
    return draw.choice([date, timestamp, text] * 5 + [local_timestamp])(draw)


class Operands(dict):
    """For `str.format_map`: each name in a template is drawn afresh."""

    def __init__(self, draw, **makers):
        super().__init__()
        self._draw = draw
        self._makers = {
            "date": date,
            "timestamp": timestamp,
            "text": text,
            "time": any_time,
        } | makers

    def __missing__(self, name):
        maker = self._makers[name]
        return maker(self._draw) if callable(maker) else self._draw.choice(maker)


def pinned(module_file):
    """The probes in the `.sql` file beside an area, one a line."""
    lines = Path(module_file).with_suffix(".sql").read_text().splitlines()
    return [
        Probe(line, Shape.QUERY if line.startswith("SELECT") else Shape.EXPRESSION)
        for line in lines
        if line and not line.startswith("--")
    ]


def as_in_row(sql, row):
    """With the operand that this row of `samples` gets from each `Draw.varying`."""

    def chosen(found):
        operands = re.findall(r"(?:[A-Z]+ )?'[^']*'", found[1])
        return operands[row % len(operands)]

    return re.sub(r"array\(((?:(?:[A-Z]+ )?'[^']*'(?:, )?)+)\)\[id % \d+\]", chosen, sql)
