"""Asks for trials, and takes stock of all that one must leave alone."""

import sqlite3
from contextlib import closing

from tests.support.operations import post

HEAD = "CREATE SCHEDULED QUERY s EVERY DAY AT '02:00:00'"


def tried(rig, rest, **options):
    """The trial of one schedule, of which `rest` follows the trigger."""
    (trial,) = post(rig, "definitions/try", files=[{"sql": f"{HEAD} {rest}"}], **options)["trials"]
    return trial


def steps(*texts):
    """Each is SQL, or a step's own settings in brackets."""
    written = (text if text.startswith("(") else f"(text = $q${text}$q$)" for text in texts)
    return f"AS STEPS ({', '.join(written)})"


def samples(trial):
    return {each["table"]: sorted(each["rows"]) for each in trial["samples"]}


def dump_of(file):
    with closing(sqlite3.connect(file)) as database:
        return list(database.iterdump())
