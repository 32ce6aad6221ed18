"""Writes a definition as the CREATE statement that would make it."""

from datetime import datetime

from querybeat.errors import Invalid
from querybeat.model.definition import Definition
from querybeat.sql.grammar import body
from querybeat.sql.grammar.options import OF_THE_STEP, OPTIONS, options_of
from querybeat.sql.grammar.shapes import bracket
from querybeat.sql.quoting import quote_name, quote_string
from querybeat.timing.trigger import Cron
from querybeat.timing.words import trigger_text
from querybeat.timing.zones import format_utc, load_zone


def render_trigger(definition: Definition) -> str:
    trigger = definition.trigger
    if isinstance(trigger, Cron) and not trigger.unix:
        return f"CRON {quote_string(trigger.expression)}"
    return trigger_text(trigger)


def render_create(
    name: str, definition: Definition, *, owner: str | None, enabled: bool | None
) -> str:
    """One clause to a line, without defaults. A `;` may follow on the last line or the next."""
    lines = [f"CREATE SCHEDULED QUERY {quote_name(name)}", render_trigger(definition)]
    if definition.start is not None:
        lines.append(f"STARTING '{_instant(definition.start, definition.time_zone)}'")
    if definition.end is not None:
        lines.append(f"ENDING '{_instant(definition.end, definition.time_zone)}'")
    if owner is not None:
        lines.append(f"EXECUTED AS {quote_string(owner)}")
    if enabled is not None:
        lines.append("ENABLED" if enabled else "DISABLED")
    if definition.after:
        lines.append("AFTER " + ", ".join(map(_upstream, definition.after)))
    settings = [
        f"{option} = {OPTIONS[option].write(value)}"
        for option, value in options_of(definition).items()
        if option not in OF_THE_STEP or body.is_bare(definition.steps)
    ]
    if settings:
        lines.append("WITH " + bracket(settings, always_break=len(settings) > 1))
    lines.append(body.write_body(definition.steps, [macro.name for macro in definition.macros]))
    return "\n".join(lines)


def _upstream(name: str) -> str:
    return f"`{name}`" if name.upper() == "NONE" else quote_name(name)


def _instant(instant: datetime, zone_name: str) -> str:
    """Local time, with its offset where the clocks show that time twice."""
    try:
        local = instant.astimezone(load_zone(zone_name))
    except Invalid:
        return format_utc(instant)  # Whoever mends a broken zone needs to see the schedule.
    if local.replace(fold=0).utcoffset() == local.replace(fold=1).utcoffset():
        local = local.replace(tzinfo=None)
    return local.isoformat(" ", "seconds")
