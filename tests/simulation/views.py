"""Asks a node every way in which it shows a schedule's health, for the judge to compare."""

from collections import Counter
from dataclasses import dataclass

from querybeat.model.filters import ScheduleFilter
from querybeat.model.ledger import SlotState
from querybeat.service.backfills import reruns
from querybeat.service.diagnosis import attention, metrics, slot_calendar, why
from querybeat.service.schedules import schedules

_BAD = (SlotState.FAILED, SlotState.EXPIRED, SlotState.LOST)


@dataclass
class ScheduleViews:
    failing: dict[str, bool]  # By view.
    has_slots_to_mend: bool
    slots: dict[str, Counter]  # By view, and then by state.
    advice: list[str]


@dataclass
class Views:
    schedules: dict[str, ScheduleViews]
    failing_metric: int
    to_mend_metric: int


def ask(caller):
    def listed(**wanted):
        found = schedules.search(caller, ScheduleFilter(namespace=caller.namespace, **wanted))
        return {schedule.name: schedule for schedule in found}

    failing, to_mend = listed(failing=True), listed(to_mend=True)
    cases = [case for cause in attention.needed(caller).causes for case in cause.cases]
    views = {}
    for name, schedule in listed().items():
        findings = why.explain(caller, name).findings
        calendar = slot_calendar.calendar(caller, schedule, slot_calendar.Scale.DAYS)
        dry_run = reruns.dry_run(caller, reruns.Request(schedule=name, states=_BAD))
        views[name] = ScheduleViews(
            failing={
                "why": any(finding.code == "failing" for finding in findings),
                "list": name in failing,
            },
            has_slots_to_mend=name in to_mend,
            slots={
                "why": _sum((each.code, each.slots) for each in findings if each.slots),
                "overview": _sum(
                    (case.to_mend.label, case.slots)
                    for case in cases
                    if case.name == name and case.to_mend
                ),
                "calendar": _sum(calendar.totals.items()),
                "rerun": _sum((past.state, 1) for past in dry_run.choices[0].slots),
            },
            advice=_advice(findings),
        )
    reading = metrics.read(caller)
    return Views(views, reading.failing, reading.to_mend)


def advice(caller, name):
    """The commands that `why` suggests."""
    return _advice(why.explain(caller, name).findings)


def _advice(findings):
    return [finding.fix for finding in findings if finding.fix]


def _sum(counts):
    total = Counter()
    for state, count in counts:
        total[str(state)] += count
    return total
