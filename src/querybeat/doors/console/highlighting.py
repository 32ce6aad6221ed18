"""Colours SQL for reading. A wrong guess costs only a colour, so Hive's quoting suits all."""

import re

from markupsafe import Markup, escape

from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting

_LONGEST = 50_000
_KEYWORDS = """
    after all alter and as between by case cast create cron delete disabled distinct drop else
    enabled end ending every executed exists from group having in insert into is join left like
    limit materialized merge not null on or order overwrite partition query rebuild scheduled script
    select set starting steps table then union update using values view when where with
"""
_KEYWORD = re.compile(rf"\b({'|'.join(_KEYWORDS.split())})\b", re.IGNORECASE)
_COLOURED = Markup('<span class="sql-{}">{}</span>')


def highlighted(sql: str) -> Markup:
    pieces: list[Markup] = []
    done = 0
    for kind, start, end in splitter.spans(sql[:_LONGEST], Quoting.HIVE):
        if kind != "semicolon":
            pieces += (_with_keywords(sql[done:start]), _COLOURED.format(kind, sql[start:end]))
            done = end
    return Markup().join([*pieces, _with_keywords(sql[done:_LONGEST]), sql[_LONGEST:]])


def _with_keywords(code: str) -> Markup:
    """No entity that `escape` writes is a keyword."""
    return Markup(_KEYWORD.sub(_COLOURED.format("keyword", r"\1"), str(escape(code))))
