"""Imports over REST, and applies what they print."""

from pathlib import Path

from tests.support.qubole import ok

FILES = Path(__file__).parents[1] / "importing" / "files"


def imported(rig, source, **body):
    return ok(rig.api.post(f"imports/{source}", json=body))


def apply(rig, sql, **options):
    return ok(rig.api.post("definitions/apply", json={"files": [{"sql": sql}], **options}))


def notes_by_name(reply):
    return {job["name"]: " ".join(job["notes"]) for job in reply["jobs"] if job["name"]}


def left_out(reply):
    return {job["place"]: job["left_out"] for job in reply["jobs"] if job["left_out"]}
