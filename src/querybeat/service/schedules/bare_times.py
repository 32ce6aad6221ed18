"""Warns of a time macro without an offset that its cluster would read in another zone."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

from querybeat.engines import zones
from querybeat.engines.protocol import Session
from querybeat.model import built_in_macros
from querybeat.model.definition import Job
from querybeat.timing.zones import load_zone

# A whole string. One that goes on, as with an offset, or is given a zone is not bare.
_LITERAL = re.compile(r"'\$(\w+)\$'(?!(?:\s*(?:::|AS)\s*\w+)?\)?\s+AT\s+TIME\s+ZONE\b)", re.I)
_SETS_ITS_ZONE = re.compile(r"\bSET\s+(?:LOCAL\s+|SESSION\s+)?TIME[\s_]*ZONE\b", re.I)


def names_in(script: str, job: Job) -> list[str]:
    if _SETS_ITS_ZONE.search(script):
        return []
    declared = {macro.name for macro in job.macros}
    return sorted(built_in_macros.BARE.intersection(_LITERAL.findall(script)) - declared)


def notices(
    names: list[str], job: Job, cluster: str, session: Session, sql: zones.ZoneSql, now: datetime
) -> Iterator[str]:
    for forms, zone in (
        (built_in_macros.BARE_IN_UTC, UTC),
        (built_in_macros.BARE_IN_OWN_ZONE, load_zone(job.time_zone)),
    ):
        used = [name for name in names if name in forms]
        if used and (other := zones.misreading_zone(session, sql, _through_the_year(now, zone))):
            yield (
                f"{', '.join(f'${name}$' for name in used)}: written in {zone} with no offset, "
                f"but cluster '{cluster}' reads such a time in {other}. Against a column with a "
                f"time zone, that takes the wrong rows. {_advice(used[0], sql)}"
            )


def _through_the_year(now: datetime, zone: tzinfo) -> list[datetime]:
    """Two zones may agree in winter alone."""
    return [datetime(now.year, month, 15, 12, tzinfo=zone) for month in range(1, 13)]


def _advice(name: str, sql: zones.ZoneSql) -> str:
    if sql.with_offset is None:
        return "Set the session's zone at the start of the script."
    return f"Write {sql.with_offset.format(f'${built_in_macros.with_offset(name)}$')} there."
