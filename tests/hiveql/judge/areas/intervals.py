"""Intervals, and the arithmetic and comparisons of dates, timestamps and intervals."""

from tests.hiveql.judge import times
from tests.hiveql.judge.probes import Probe

PER_SEED = 250
RECORDED = 25

_YEAR_MONTH_TEXTS = ["1-2", "-1-2", "+0-11", "0-0", "100-01", " 2-3 ", "1-12", "1", "1-2-3", ""]
_DAY_TIME_TEXTS = [
    *("1 2:3:4", "-1 02:03:04.5", "+0 23:59:59.999999", "-0 0:0:0.000001", "400 0:0:99"),
    *(" 1 0:0:0 ", "1 24:00:00", "1 0:60:0", "1 2:3", "2:3:4", "1 2:3:4.", ""),
]
_OF_ONE_UNIT = [
    *("INTERVAL {whole} {unit}", "INTERVAL '{signed}' {unit}", "INTERVAL ({amount}) {unit}"),
    *("{whole} {unit}", "'{signed}' {unit}", "({whole}) {unit}", "(- {whole} {unit})"),
]
_YEAR_MONTHS = [
    *(template.replace("{unit}", "{long_unit}") for template in _OF_ONE_UNIT),
    "INTERVAL '{year_month}' YEAR TO MONTH",
    "'{year_month}' YEAR TO MONTH",
    "INTERVAL (id || '-3') YEAR TO MONTH",
    "interval_year_month({year_month_text})",
    "({months} {sign} {months})",
    "({sign} {months})",
]
_DAY_TIMES = [
    *(template.replace("{unit}", "{short_unit}") for template in _OF_ONE_UNIT),
    "INTERVAL {fraction} SECOND",
    "INTERVAL '{day_time}' DAY TO SECOND",
    "INTERVAL (id || ' 1:2:' || id) DAY TO SECOND",
    "interval_day_time({day_time_text})",
    "({instant} - {instant})",
    "({instant} - {instant})",
    "({span} {sign} {span})",
    "({sign} {span})",
]
_USES = [
    *("{span}", "{months}", "CAST({interval} AS STRING)", "concat({interval}, '')"),
    *("{instant} {sign} {interval}", "{instant} {sign} {interval}", "{interval} + {instant}"),
    "{instant} {sign} {interval} {sign} {interval}",
    "{date} {sign} {days}",
    *("{span} {compared} {span}", "{months} {compared} {months}"),
    *("{instant} {compared} {instant}", "{instant} {compared} {text}"),
    "{instant} {sign} {interval} {compared} {instant}",
    *("{span} BETWEEN {span} AND {span}", "{months} IN ({months}, {months})"),
    *("{short_field}({span})", "EXTRACT({short_field} FROM {span})"),
    *("{long_field}({months})", "EXTRACT({long_field} FROM {months})"),
    *("if(flag, {span}, {span})", "coalesce({months}, {months})", "greatest({span}, {span})"),
    *("array({months}, {months})", "named_struct('a', {span})", "{interval} IS NULL"),
]


def _texts(texts):
    return lambda draw: times.one_or_many(draw, [f"'{each}'" for each in texts])


def _filled(draw, templates):
    operands = times.Operands(
        draw,
        months=lambda draw: _filled(draw, _YEAR_MONTHS),
        span=lambda draw: _filled(draw, _DAY_TIMES),
        interval=lambda draw: _filled(draw, _YEAR_MONTHS + _DAY_TIMES),
        instant=lambda draw: draw.choice([times.date, times.timestamp])(draw),
        whole=["0", "1", "2", "12", "24", "30", "60", "1000"],
        signed=["1", "-1", "+2", "-13", "024", "-1440"],
        amount=[
            "few",
            "tiny",
            "small",
            "1 + 1",
            "-id",
            "CAST(few AS STRING)",
            "CAST(id AS BIGINT)",
        ],
        fraction=["1.5", "'-0.25'", "'59.999999'", "'1e2'", "(price)", "0.000001"],
        days=["id", "1", "-366", "id * 30"],
        long_unit=["YEAR", "years", "MONTH", "months"],
        short_unit=["DAY", "days", "HOUR", "hours", "MINUTE", "minutes", "SECOND", "seconds"],
        long_field=["year", "month"],
        short_field=["day", "hour", "minute", "second"],
        year_month=_YEAR_MONTH_TEXTS[:5],
        day_time=_DAY_TIME_TEXTS[:5],
        year_month_text=_texts(_YEAR_MONTH_TEXTS),
        day_time_text=_texts(_DAY_TIME_TEXTS),
        sign=["+", "-"],
        compared=["=", "<>", "<", "<=", ">", ">=", "<=>"],
    )
    return draw.choice(templates).format_map(operands)


def probe(draw):
    return Probe(_filled(draw, _USES))


PINNED = times.pinned(__file__)
KNOWN = []
