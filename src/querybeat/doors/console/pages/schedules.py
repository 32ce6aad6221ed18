"""The list of schedules, with bulk pause and resume."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Request, Response

from querybeat.access import Right
from querybeat.doors.console import list_controls, notices, replies
from querybeat.doors.console.notices import Notice
from querybeat.doors.console.visitor import Form, Me, PageNumber
from querybeat.doors.console.wording import counted
from querybeat.doors.paging import Paged, Pager, link_to_page
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.model.sorting import ScheduleKey, Sort
from querybeat.service.diagnosis import health
from querybeat.service.runs import runs
from querybeat.service.schedules import browsing, pausing

router = APIRouter()

_STRIP = 12


@router.get("/schedules")
def listing(
    request: Request,
    caller: Me,
    q: str = "",
    state: str = "",
    owner: str = "",
    cluster: str = "",
    sort: str = "",
    page: PageNumber = 1,
) -> Response:
    choices = browsing.choices(caller)
    wanted = ScheduleFilter(
        namespace=caller.namespace,
        name_contains=list_controls.typed(q),
        owner=list_controls.spelled_as_in(choices.owners, owner),
        cluster=list_controls.spelled_as_in(choices.clusters, cluster),
    )
    by_state = _by_state(wanted)
    state = list_controls.word_among(by_state, state, "state")
    order = list_controls.sort_of(sort, Sort(ScheduleKey.NAME))

    totals = browsing.totals(caller, by_state)
    pager = Pager(page, replies.PAGE_SIZE).within(totals[state])
    if pager.page != page and not replies.is_fragment(request):
        return replies.redirect(request, link_to_page(request, pager.page))
    found = browsing.page_of_schedules(caller, by_state[state], order, pager.offset, pager.limit)
    paged = Paged.of(request, pager.cut(found))
    return replies.page(
        request,
        "schedules.html",
        paged=paged,
        offset=pager.offset,
        totals=totals,
        recent=runs.recent(caller, paged.items, _STRIP),
        healths=health.of(caller, paged.items),
        changeable=[
            schedule.id
            for schedule in paged.items
            if schedule.state is not ScheduleState.DROPPED
            and caller.principal.may(Right.ALTER, schedule)
        ],
        wanted=wanted,
        state=state,
        sort=order,
        choices=choices,
        address_with=partial(list_controls.address_with, request),
    )


def _by_state(wanted: ScheduleFilter) -> dict[str, ScheduleFilter]:
    """By the word in the address."""
    return {
        "": wanted,
        "enabled": replace(wanted, states=[ScheduleState.ENABLED], ended=False),
        "failing": replace(wanted, failing=True),
        "to_mend": replace(wanted, to_mend=True),
        "paused": replace(wanted, states=[ScheduleState.PAUSED]),
        "auto_disabled": replace(wanted, states=[ScheduleState.AUTO_DISABLED]),
        "ended": replace(wanted, ended=True),
        "dropped": replace(wanted, states=[ScheduleState.DROPPED]),
    }


@router.post("/schedules")
def pause_or_resume(request: Request, caller: Me, form: Form) -> Response:
    back = replies.own_path(form.get("next"), "/schedules")
    ticked, action = form.getlist("id"), form.get("action")
    if not ticked or action not in ("pause", "resume"):
        return replies.redirect(request, back, notices.refusal("Tick some schedules first."))
    act = pausing.pause_several if action == "pause" else pausing.resume_several
    return replies.redirect(request, back, *_report(act(caller, ticked), f"{action}d"))


def _report(outcome: pausing.Outcome, done: str) -> Iterator[Notice | str]:
    """`done` is "paused" or "resumed"."""
    if changed := outcome.changed:
        how_many = counted(len(changed), "schedule")
        yield notices.success(f"{done.capitalize()} {how_many}: {_names(changed)}.")
    else:
        yield notices.warning(f"Nothing was {done}.")

    by_state: dict[ScheduleState, list[Schedule]] = defaultdict(list)
    for schedule in outcome.unchanged:
        by_state[schedule.state].append(schedule)
    for state, alike in by_state.items():
        yield notices.warning(
            f"{_were(len(alike))} {state.replace('_', '-')} already: {_names(alike)}."
        )

    if outcome.refusals:
        yield notices.refusal(f"{_were(len(outcome.refusals))} not {done}.")
        yield from map(notices.refusal, outcome.refusals)
    yield from outcome.notices


def _were(count: int) -> str:
    return f"{counted(count, 'schedule')} {'was' if count == 1 else 'were'}"


def _names(some: list[Schedule]) -> str:
    return ", ".join(schedule.name for schedule in some)
