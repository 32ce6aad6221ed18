"""Every version of a schedule, and the difference between any two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from querybeat.doors.console import differences, replies
from querybeat.doors.console.visitor import Me, PageNumber
from querybeat.doors.paging import Paged, Pager
from querybeat.errors import NotFound
from querybeat.model.schedule import Version
from querybeat.service.schedules import schedules

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Change:
    old: Version
    new: Version  # The same as `old`, for the first version.

    @property
    def lines(self) -> list[differences.Line]:
        return differences.difference(self.old.definition, self.new.definition)


def changes(newest_first: Sequence[Version]) -> list[Change]:
    older = [*newest_first[1:], *newest_first[-1:]]
    return [Change(old, new) for old, new in zip(older, newest_first, strict=True)]


@router.get("/schedules/{reference}/versions")
def show(
    request: Request,
    caller: Me,
    reference: str,
    old: Annotated[int | None, Query(alias="from")] = None,
    new: Annotated[int | None, Query(alias="to")] = None,
    page: PageNumber = 1,
) -> Response:
    schedule = schedules.get(caller, reference)
    versions = schedules.versions(caller, schedule.id)
    compared = None
    if old is not None and new is not None:
        compared = Change(_numbered(versions, old), _numbered(versions, new))
    return replies.page(
        request,
        "versions.html",
        schedule=schedule,
        versions=versions,
        compared=compared,
        paged=Paged.of(request, Pager(page, replies.PAGE_SIZE).page_of(changes(versions))),
    )


def _numbered(versions: Sequence[Version], number: int) -> Version:
    for version in versions:
        if version.number == number:
            return version
    raise NotFound(f"There is no version {number}. The newest is {versions[0].number}.")
