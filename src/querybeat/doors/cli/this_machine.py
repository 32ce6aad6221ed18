"""What a crontab takes for granted of the machine on which it is imported."""

import getpass
import pwd
import shutil
from functools import cache, partial
from zoneinfo import ZoneInfoNotFoundError

import tzlocal

from querybeat.errors import Invalid
from querybeat.importing.cron_command import USER_NAME
from querybeat.importing.crontab import Machine
from querybeat.timing.zones import load_zone

_BUILT_INS = ("cd", "source", "export", "exec", "command", "umask", "ulimit", "if", "for", "eval")


def this_machine(time_zone: str | None, user: str | None) -> Machine:
    user = user or getpass.getuser()
    if not USER_NAME.fullmatch(user):
        raise Invalid(f"'{user[:60]}' cannot name a home folder. Give another with --user.")
    given = time_zone and load_zone(time_zone).key
    return Machine(
        time_zone=cache(partial(_zone, given)),
        user=user,
        is_account=_is_account,
        is_program=lambda word: word in _BUILT_INS or bool(shutil.which(word)),
    )


def _zone(given: str | None) -> str:
    try:
        name = load_zone(given or tzlocal.get_localzone_name() or "").key
    except (Invalid, ZoneInfoNotFoundError, ValueError):
        raise Invalid("This machine's zone has no name. Give it with --time-zone.") from None
    return "UTC" if name == "Etc/UTC" else name


def _is_account(word: str) -> bool:
    try:
        pwd.getpwnam(word)
    except KeyError:
        return False
    return True
