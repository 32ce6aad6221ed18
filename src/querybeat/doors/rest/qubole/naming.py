"""Makes a refusal name the field as a REST client writes it, and not as SQL does."""

from collections.abc import Iterator
from contextlib import contextmanager

from querybeat.errors import Invalid

_REST_NAMES = {
    "cluster": "label",
    "cron": "cron_expression",
    "every": "frequency",
    "ending": "end_time",
    "wait_timeout": "time_out",
    "wait_for_files": "dependency_info.files",
    "wait_for_tables": "dependency_info.hive_tables",
    "notify": "notification.notification_channels",
}


@contextmanager
def rest_names(**more: str) -> Iterator[None]:
    """`more` holds the names that differ from route to route."""
    try:
        yield
    except Invalid as error:
        if error.field is None:
            raise
        name = (_REST_NAMES | more).get(error.field, error.field)
        message = str(error)
        if message.startswith((f"{error.field} ", f"{error.field}:")):
            message = name + message.removeprefix(error.field)
        elif name not in message:
            message = f"{name}: {message}"
        raise Invalid(message, field=name) from None
