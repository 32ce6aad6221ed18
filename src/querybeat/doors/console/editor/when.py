"""The field When: a trigger in words, as a clause of SQL, or as a bare Quartz string."""

from contextlib import suppress

from querybeat.doors.console.editor.values import LINE, without_place
from querybeat.errors import Invalid
from querybeat.sql.grammar import parse_trigger
from querybeat.timing.phrases import clause_of
from querybeat.timing.trigger import Cron, Trigger
from querybeat.timing.words import describe_cron, trigger_text


def read(text: str, *, has_start: bool) -> Trigger:
    if not text.strip():
        raise Invalid("Say when it runs, such as: every 15 minutes.")
    try:
        return parse_trigger(clause_of(text.strip()), has_start=has_start)
    except Invalid as error:
        raise without_place(error) from None


def show(trigger: Trigger, *, has_start: bool) -> str:
    """In words, if they read back as the very same trigger."""
    with suppress(Invalid):
        if isinstance(trigger, Cron):
            words = describe_cron(trigger.pattern, "").removesuffix(" ()")
            if read(words, has_start=has_start) == trigger:
                return words
    return LINE.show(trigger_text(trigger))
