"""Reads a crontab: its jobs, and the variables and comments above each."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from querybeat.errors import Invalid
from querybeat.importing.cron_command import USER_NAME, CronCommand
from querybeat.importing.entry import Entry, Import, without_macros
from querybeat.model.command import Step, StepType
from querybeat.model.definition import Definition
from querybeat.sql.grammar.triggers import unix_cron
from querybeat.timing.zones import load_zone

_VARIABLE = re.compile(r"""(?P<name>"[^"]*"|'[^']*'|[^\s=]+)\s*=\s*(?P<value>.*)""")
_JOB = re.compile(r"(?P<when>@\S*|(?:\S+\s+){4}\S+)\s*(?P<rest>.*)")
_SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SECRET = re.compile(r"PASSW|SECRET|TOKEN|_PWD|_KEY$", re.IGNORECASE)
_WORD = re.compile(r"[^\s;&|<>()]+")
# They only lead up to the program that names a job.
_PRELUDES = re.compile(
    r"(cd|\.|source|test|\[|sleep|export|command -v)\s[^;&|]*[;&|]+\s*|\w+=\S*\s+|[({]\s*"
    r"|(\S*/)?(flock|timeout)\s+(-\S+\s+)*\S+\s+(-c\s+)?|sudo\s+(-u\s+\S+\s+)?"
    r"|(\S*/)?(env|nice|nohup|exec|(ba|da|z)?sh|python[\d.]*|perl|php|ruby|node)\s+(-\S+\s+)*"
)
_NOTES_ON_VARIABLES = {
    "MAILTO": "MAILTO sends no mail here. Add a channel, and name it in notify. A run keeps "
    "its output.",
    "CRON_TZ": "CRON_TZ sets the zone of the jobs below, as in cronie. Debian's cron ignores it.",
    "TZ": "TZ reaches the commands, and does not move their times. CRON_TZ does that.",
    "RANDOM_DELAY": "RANDOM_DELAY has no effect: jobs start on time.",
    "LOGNAME": "LOGNAME cannot be set, as in cron.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Machine:
    """What a crontab leaves to the machine that it is on."""

    time_zone: Callable[[], str]  # Asked only for a job with no CRON_TZ.
    user: str  # Whose crontab it is, unless its lines say.
    is_account: Callable[[str], bool]
    is_program: Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class _Job:
    number: int
    line: str
    comment: str
    variables: dict[str, str]

    @property
    def parts(self) -> tuple[str, str]:
        """When it fires, and the rest of its line."""
        found = _JOB.fullmatch(self.line)
        return (found["when"], found["rest"]) if found else (self.line, "")

    @property
    def possible_user(self) -> str | None:
        """The word in the place of the user column, if a command could follow it."""
        words = self.parts[1].split()
        fits = len(words) > 1 and USER_NAME.fullmatch(words[0]) and words[1][0] not in "-<>|&;"
        return words[0] if fits else None


def read_crontab(text: str, machine: Machine, has_users: bool | None) -> Import:
    """With `has_users` None, it refuses a file that seems to have a user column."""
    imported = Import("a crontab")
    jobs = list(_jobs(text, imported.notes))
    if has_users is None:
        imported.notes += _doubts_about_users(jobs, machine)
    imported.entries += (_entry(job, machine, bool(has_users)) for job in jobs)
    if not all(job.variables.get("CRON_TZ") for job in jobs):
        zone = machine.time_zone()
        imported.notes.append(f"Times with no CRON_TZ are read in {zone}. --time-zone sets that.")
    if imported.translated:
        whose = "the user on their line" if has_users else f"'{machine.user}'"
        imported.notes.append("Commands run on a node, under its account. They need run_process.")
        if not all("HOME" in job.variables for job in jobs):
            imported.notes.append(
                f"They start in the home folder of {whose}, and fail if the node's account cannot "
                "enter it. A line HOME=FOLDER above them sets another."
            )
    return imported


def _jobs(text: str, notes: list[str]) -> Iterator[_Job]:
    variables: dict[str, str] = {}
    comment: list[str] = []
    for number, written in enumerate(text.split("\n"), start=1):
        line = written.lstrip("\ufeff").strip()
        if line.startswith("#"):
            comment.append(line.lstrip("#").strip())
            continue
        if setting := _VARIABLE.fullmatch(line):
            name, value = _unquoted(setting["name"]), _unquoted(setting["value"])
            notes += (f"Line {number}: {note}" for note in _notes_on_variable(name, value))
            if _SHELL_NAME.fullmatch(name):
                variables = variables | {name: value}
        elif line:
            yield _Job(number, line, "\n".join(comment), variables)
        comment = []


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def _notes_on_variable(name: str, value: str) -> Iterator[str]:
    if not _SHELL_NAME.fullmatch(name):
        yield f"No shell can set a variable named '{name[:60]}', so it is left out."
    elif value and name in _NOTES_ON_VARIABLES:
        yield _NOTES_ON_VARIABLES[name]
    elif value and _SECRET.search(name):
        yield (
            f"Whoever reads these schedules sees {name}. If it is a secret, move it to the "
            "cluster's `environment`."
        )
    elif re.search(r"\$[{A-Za-z_]|^~|\s#", value):
        yield f"As in cron, {name} is set as written: $, ~ and # mean nothing in it."


def _doubts_about_users(jobs: list[_Job], machine: Machine) -> Iterator[str]:
    """A user that is taken for a program, or the reverse, would run the wrong command."""
    jobs = [job for job in jobs if job.parts[1]]
    could_have_users = all(job.possible_user for job in jobs)
    for job in jobs:
        word = job.possible_user
        if word is None:
            continue
        is_account, is_program = machine.is_account(word), machine.is_program(word)
        if is_account and not is_program:
            raise Invalid(
                f"Line {job.number}: '{word}' may be a user or a program. Give --user-column if "
                "each job names its user, as in /etc/crontab, and else --no-user-column."
            )
        if could_have_users and (is_account or not is_program):
            yield (
                f"Line {job.number}: '{word}' is read as a program. If it is a user, as in "
                "/etc/crontab, give --user-column."
            )


def _entry(job: _Job, machine: Machine, has_users: bool) -> Entry:
    entry = Entry(
        place=f"line {job.number}", name="", key="again", original=job.line, comment=job.comment
    )
    when, written = job.parts
    zone = job.variables.get("CRON_TZ") or machine.time_zone()
    with entry.left_out_if_refused():
        _check_letters(job)
        trigger = unix_cron(when)
        user, written = _user_and_command(written) if has_users else (machine.user, written)
        command = CronCommand.read(written)
        _check_command(command)
        step = Step(type=StepType.SHELL, text=command.script(job.variables, user))
        definition = Definition(steps=(step,), trigger=trigger, time_zone=load_zone(zone).key)
        entry.define(without_macros(definition))
        when = f"{trigger.expression} {job.variables.get('CRON_TZ', '')}"
        entry.name = _name(when, user if has_users else "", written)
        entry.notes += command.notes()
        if has_users:
            entry.notes.append(f"Cron ran it as '{user}'. Here it has the node's rights.")
    return entry


def _user_and_command(text: str) -> tuple[str, str]:
    words = text.split(maxsplit=1)
    if len(words) < 2 or not USER_NAME.fullmatch(words[0]):
        raise Invalid("It needs a user and then a command. If it has no user: --no-user-column.")
    return words[0], words[1]


def _check_letters(job: _Job) -> None:
    texts = {"It": job.line} | {
        f"Its variable {name}": text for name, text in job.variables.items()
    }
    for subject, text in texts.items():
        if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
            raise Invalid(f"{subject} holds bytes that are not UTF-8 text. Save the file as UTF-8.")


def _check_command(command: CronCommand) -> None:
    if not command.text.strip() or command.text.startswith("#"):
        raise Invalid("It has no command.")
    if command.text.startswith("-"):
        raise Invalid("Options before the command, such as -n, have no effect here. Remove them.")
    if re.match(r"[*?](\s|$)", command.text):
        raise Invalid("It has more than five time fields. Cron would run the sixth as a command.")


def _name(when: str, user: str, command: str) -> str:
    """From the job alone, so that it stays the same when lines are added or moved."""
    digest = hashlib.sha256(f"{when}\n{user}\n{command}".encode()).hexdigest()[:6]
    while prelude := _PRELUDES.match(command):
        command = command[prelude.end() :]
    program = _WORD.search(command)
    stem = PurePosixPath(program[0]).stem if program else ""
    return "_".join(["cron", *re.findall("[a-z0-9]+", stem.lower()[:40]), digest])
