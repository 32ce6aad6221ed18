"""Qubole's object policies, for schedules."""

from typing import Literal

from fastapi import APIRouter

from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.rules import PolicyStatement, PolicyStatements, policy_statements
from querybeat.doors.rest.shapes import Json
from querybeat.errors import Invalid
from querybeat.service.admin import policies
from querybeat.service.admin.policies import SchedulePolicy

router = APIRouter(prefix="/object_policy", tags=["policies"])

SourceType = Literal["scheduler"]


class Source(Body):
    source_id: str | None = None
    source_type: SourceType = "scheduler"


class WholePolicy(Source):
    source_id: str
    policy: PolicyStatements


class OneEntry(Source):
    source_id: str
    entry: PolicyStatement


def _reply(found: SchedulePolicy, body: Body) -> Json:
    return {
        "source_id": found.schedule.id,
        "source_type": "scheduler",
        "name": found.schedule.name,
        "owner": found.schedule.owner,
        "policy": policy_statements(found.entries, found.directory),
        "rules": [policies.describe(found.directory, entry) for entry in found.entries],
        "warnings": body.warnings(),
    }


@router.get("/policy")
def show_policy(
    caller: Me,
    source_id: str | None = None,
    source_type: SourceType = "scheduler",
    body: Source | None = None,
) -> Json:
    """The schedule is named in the query or, as Qubole has it, in the body."""
    body = body or Source(source_type=source_type)
    reference = source_id or body.source_id
    if not reference:
        raise Invalid("source_id is missing. Give the schedule's id or name.", field="source_id")
    return _reply(policies.get(caller, reference), body)


@router.put("/policy")
def replace_policy(caller: Me, body: WholePolicy) -> Json:
    shares = [statement.share() for statement in body.policy]
    return _reply(policies.put(caller, body.source_id, shares), body)


@router.put("/add")
def add_to_policy(caller: Me, body: OneEntry) -> Json:
    """The entry replaces what others say of the same rights and people."""
    return _reply(policies.grant(caller, body.source_id, body.entry.share()), body)


@router.put("/remove")
def remove_from_policy(caller: Me, body: OneEntry) -> Json:
    """Forgets what the policy says of these rights and people, whether it allows or denies."""
    return _reply(policies.revoke(caller, body.source_id, body.entry.share()), body)
