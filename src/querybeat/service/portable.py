"""Names for the schedules that go by their id, since an id means nothing on another server."""

from collections.abc import Container
from dataclasses import replace

from querybeat.metastore.schedules import name_key
from querybeat.model.schedule import Schedule
from querybeat.service.lookup import is_id

_PREFIX = "unnamed_"


def with_names(schedule: Schedule) -> Schedule:
    after = tuple(map(_portable_name, schedule.definition.after))
    definition = replace(schedule.definition, after=after)
    return replace(schedule, name=_portable_name(schedule.name), definition=definition)


def _portable_name(name: str) -> str:
    return _PREFIX + name if is_id(name) else name


def stored_name(name: str, stored_keys: Container[str]) -> str:
    digits = name.removeprefix(_PREFIX)
    stands_in = is_id(digits) and digits in stored_keys and name_key(name) not in stored_keys
    return digits if stands_in else name
