"""What a worksheet's script hands on to the next: its database and its settings, and no more."""

import re
from collections.abc import Sequence
from dataclasses import replace

from querybeat import catalog, limits
from querybeat.engines.scripts import STILL_OPEN
from querybeat.model.result import Result
from querybeat.model.sheet import Progress, Setup
from querybeat.sql import splitter
from querybeat.sql.names import use_statement
from querybeat.sql.quoting import Quoting

_SHOWN_CHARS = 80
_MOST_NAMED = 5
_ENDS_WITH_SESSION = re.compile(
    r"""CREATE \s (?:OR \s REPLACE \s)? (?:GLOBAL \s | LOCAL \s)? TEMP(?:ORARY)? \b
    | (?: ADD | ATTACH | CACHE | DECLARE | LISTEN | PREPARE (?! \s TRANSACTION) ) \b""",
    re.VERBOSE,
)
# They are about one transaction, or about the server, which must not be changed again and again.
_SETS_NO_SESSION = re.compile(
    r"""SET \s+ (?: (?:LOCAL|TRANSACTION|CONSTRAINTS|GLOBAL|PERSIST\w*|DEFAULT) \s+ \w
        | PASSWORD \b | @@ (?:GLOBAL|PERSIST) )""",
    re.VERBOSE | re.IGNORECASE,
)
_USED = re.compile(r'`[^`]+`|"[^"]+"|\[[^]]+]|[\w$]+')
_ASSIGNMENT = re.compile(r"(?is)SET\s+(?:SESSION\s+)?([^\s=]+?)\s*(?::?=|\sTO\b)(.*)")


def restoring(setup: Setup, quoting: Quoting) -> list[str]:
    """The statements that make a new connection like the last."""
    use = [use_statement(setup.database, quoting)] if setup.database else []
    return [*use, *setup.settings]


def with_settings(sql: str, setup: Setup) -> str:
    """The script of a schedule that does what the next Run would."""
    missing = [_ended(each) for each in setup.settings if not _has_statement(sql, each)]
    return "\n".join([*missing, sql.strip()])


def after(progress: Progress, statement: str, result: Result, database: str | None) -> Progress:
    """`database` is the connection's, where its engine tells."""
    words = splitter.leading_words(statement, 5)
    setup = progress.setup
    progress = replace(progress, in_transaction=STILL_OPEN in result.notices)
    if words[:1] == ("USE",):
        return replace(progress, setup=replace(setup, database=_used(statement, database)))
    sets_pragma = words[:1] == ("PRAGMA",) and "=" in statement
    if sets_pragma or _ENDS_WITH_SESSION.match(" ".join(words)):
        return _not_keeping(progress, statement)
    only_shows = bool(result.columns) and "=" not in statement
    if words[:1] not in (("SET",), ("RESET",)) or only_shows:
        return progress
    if _SETS_NO_SESSION.match(statement):
        return progress
    settings = _without_overridden([*setup.settings, statement])
    # A rollback would undo it, so repeating it outside its transaction could do what never was.
    if progress.in_transaction or len(settings) > limits.SHEET_SETTINGS:
        return _not_keeping(progress, statement)
    return replace(progress, setup=replace(setup, settings=settings))


def _has_statement(sql: str, statement: str) -> bool:
    """On a line of its own or between semicolons. The script may be too faulty to split."""
    return bool(re.search(rf"(?m)(?:^|;)[ \t]*{re.escape(statement)}\s*(?:;|\Z)", sql))


def _ended(statement: str) -> str:
    """A comment at its end would swallow the semicolon."""
    return f"{statement}\n;" if "--" in statement else f"{statement};"


def _used(statement: str, database: str | None) -> str:
    named = _USED.match(statement, splitter.skip_blank(statement, len("USE")))
    typed = re.sub(r'[`"\[\]]', "", named[0]) if named else ""
    return typed.lower() if typed.lower() in catalog.DATABASES else database or typed


def _not_keeping(progress: Progress, statement: str) -> Progress:
    named = (*progress.not_kept, limits.abridged(statement, _SHOWN_CHARS))
    return replace(progress, not_kept=named[:_MOST_NAMED])


def _without_overridden(settings: Sequence[str]) -> tuple[str, ...]:
    """One that is set again goes, unless a setting in between may have read its value."""
    kept: list[str] = []
    set_later: set[str] = set()
    for setting in reversed(settings):
        assignment = _ASSIGNMENT.match(setting)
        name, value = assignment.groups() if assignment else (setting, "")
        if name not in set_later:
            kept.append(setting)
            set_later = {each for each in (*set_later, name) if not _may_read(value, each)}
    return tuple(reversed(kept))


def _may_read(value: str, name: str) -> bool:
    """As in Hive's `${name}` and MySQL's `@name`."""
    return ("${" in value or "@" in value) and name.rpartition(":")[2] in value
