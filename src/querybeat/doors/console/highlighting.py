"""Colours SQL for reading. A wrong guess costs only a colour, so one pattern suits all dialects."""

import re

from markupsafe import Markup, escape

_LONGEST = 50_000
_KEYWORDS = """
    after all alter and as between by case cast create cron delete disabled distinct drop else
    enabled end ending every executed exists from group having in insert into is join left like
    limit materialized merge not null on or order overwrite partition query rebuild scheduled script
    select set starting steps table then union update using values view when where with
"""
_TOKEN = re.compile(
    rf"""
      (?P<comment>--[^\n]*+)
    | (?P<string>'(?:[^'\\]++|\\.)*+'?)
    | (?P<name>`[^`]*+`?)
    | (?P<keyword>\b(?:{"|".join(_KEYWORDS.split())})\b)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def highlighted(sql: str) -> Markup:
    pieces, done = [], 0
    for token in _TOKEN.finditer(sql, 0, _LONGEST):
        pieces.append(escape(sql[done : token.start()]))
        pieces.append(Markup('<span class="sql-{}">{}</span>').format(token.lastgroup, token[0]))
        done = token.end()
    return Markup().join([*pieces, sql[done:]])
