"""Judges a history that has come to rest, by the promises of the manual.

It imports nothing of the product. It reads the target's rows, each change of each run, the
requests that users made, and the metastore's tables. Each rule yields what breaks it.
"""

import json
import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from math import inf

from tests.simulation.history import ON_DEMAND, START

LIVE = {"started", "running"}
BAD = {"failed", "expired", "lost"}
ENDED = BAD | {"succeeded", "cancelled"}


def seconds_of(microseconds):
    return round(microseconds / 1e6 - START.timestamp())


@dataclass
class Run:
    id: int
    schedule: str
    slot: int | None  # None for a manual run.
    kind: str
    state: str
    error: str | None
    backfill_id: int | None
    rows: list[list[int]]  # How often each statement of each step took effect.
    covered: bool  # Every step commits with a marker.
    followed: bool  # Every step does, or can be taken over at any moment.
    first_step: int  # Above 0 if it resumes an earlier run.
    created: int  # Counted in commits, as is `ended`.
    ended: int | None
    began: bool
    rerun_of: int | None
    retry: int
    ends_covered: bool  # Its last step commits with a marker.
    unchanged: bool

    @property
    def counts(self):
        return [count for step in self.rows[self.first_step :] for count in step]

    def has_done(self, step):
        return step < len(self.rows) and min(self.rows[step]) > 0

    def __str__(self):
        return f"Run {self.id} of {self.schedule} is {self.state}, with rows {self.rows}"


class Judge:
    def __init__(self, history, record, query):
        self.history = history
        self.record = record
        self.query = query
        self.schedules = {schedule.name: schedule for schedule in history.schedules}
        self.clusters = {cluster.name: cluster for cluster in history.clusters}
        self.stored = {row["name"]: row for row in query("SELECT * FROM schedules")}
        self.spans = {
            name: query("SELECT * FROM slot_spans WHERE schedule_id = ?", row["id"])
            for name, row in self.stored.items()
        }
        self.changes = defaultdict(list)
        for change in record.changes:
            self.changes[change.run].append(change)
        self.runs = {row["id"]: self._run(row) for row in query(_RUNS)}
        self.by_slot = {}
        for run in self.runs.values():
            if run.slot is not None:
                self.by_slot.setdefault((run.schedule, run.slot), []).append(run)

    def _run(self, row):
        job, changes = json.loads(row["definition"]), self.changes[row["id"]]
        written = Counter()
        for each, count in self.record.rows.items():
            if each.run == row["id"]:
                written[each.step, each.place] = count
        clusters = [step.get("cluster", job.get("cluster", "default")) for step in job["steps"]]
        texts = [step["text"] for step in job["steps"]]
        covered = [
            "into" in step or (self.clusters[name].markers and "INTO files" not in step["text"])
            for name, step in zip(clusters, job["steps"], strict=True)
        ]
        return Run(
            id=row["id"],
            schedule=row["name"],
            slot=None if row["kind"] == "manual" else seconds_of(row["nominal_time"]),
            kind=row["kind"],
            state=row["state"],
            error=row["error"],
            backfill_id=row["backfill_id"],
            rows=[
                [written[number, place] for place in range(text.count("INSERT") or 1)]
                for number, text in enumerate(texts)
            ],
            covered=all(covered),
            followed=all(
                is_covered or self.clusters[name].takeover == ON_DEMAND
                for name, is_covered in zip(clusters, covered, strict=True)
            ),
            first_step=changes[0].step,
            created=changes[0].commit,
            ended=changes[-1].commit if row["state"] in ENDED else None,
            began=row["started_at"] is not None or bool(written),
            rerun_of=row["rerun_of"],
            retry=job.get("retry", 0),
            ends_covered=covered[-1],
            unchanged=bool(row["unchanged"]),
        )

    def problems(self):
        """Each as the rule's name and what breaks it."""
        rules = [
            *(self.doubled, self.missing, self.untrue, self.unchecked),
            *(self.unasked, self.unwarned),
            *(self.too_early, self.left_expired, self.not_retried, self.not_cancelled),
            *(self.stuck, self.unaccounted, self.partial_backfill, self.unalerted),
            *(self.over_limit, self.went_back),
        ]
        if self.record.restores:  # Run ids repeat, and the metastore has forgotten some requests.
            rules = [self.stuck, self.over_limit, self.went_back]
        return [(rule.__name__.replace("_", " "), words) for rule in rules for words in rule()]

    def _slots_with_runs(self, schedule):
        return {slot for name, slot in self.by_slot if name == schedule}

    def _runs_of(self, schedule, slot):
        return self.by_slot.get((schedule, slot), [])

    def deciding_run(self, schedule, slot, before=inf):
        """A slot stands as its latest run left it. A cancelled second go says nothing if it never
        began, or if the slot was left to mend.
        """
        deciding = None
        for run in self._runs_of(schedule, slot):
            cancelled = run.state == "cancelled" and run.kind != "slot"
            to_mend = deciding.state in BAD if deciding else self._is_gap(schedule, slot)
            withdrawn = cancelled and (to_mend or not run.began)
            if run.ended and run.ended <= before and not withdrawn:
                deciding = run
        return deciding

    # Each slot's rows are there once, or its state says truly why not.

    def doubled(self):
        for run in self.runs.values():
            may_repeat = self.schedules[run.schedule].idempotent and not run.covered
            if max(run.counts) > 1 and not may_repeat:
                yield f"{run}."

    def missing(self):
        for run in self.runs.values():
            if run.state == "succeeded" and min(run.counts) == 0 and not run.unchanged:
                yield f"{run}."
            for step in range(run.first_step):
                if not any(each.has_done(step) for each in self._forerunners(run)):
                    yield f"{run}: it resumed after step {step + 1}, which no run had done."

    def _forerunners(self, run):
        yield from (each for each in self._runs_of(run.schedule, run.slot) if each.id < run.id)
        while run := self.runs.get(run.rerun_of):
            yield run

    def untrue(self):
        # One failed commit interrupts nothing. Two may be renewals, and cost a lease.
        faults = [fault for fault in self.record.faults if fault[1] not in _HARMLESS]
        interrupted = len(faults) > 1 or any(fault not in _FAILED_COMMITS for fault in faults)
        for run in self.runs.values():
            schedule = self.schedules[run.schedule]
            says_not_done = run.state in ("failed", "cancelled", "expired")
            says_it_stands = schedule.bad_every and "had already committed" in (run.error or "")
            if (
                says_not_done
                and min(run.counts) > 0
                and not (schedule.idempotent or says_it_stands)
            ):
                yield f"{run}: all of its work is there."
            if run.state == "expired" and max(run.counts) > 0:
                yield f"{run}: it ran."
            # A run that must stop does not wait for its cluster or for the metastore.
            is_followed = run.followed and not (schedule.timeout or self._was_cancelled(run))
            if run.state == "lost" and (run.covered or is_followed or not interrupted):
                yield f"{run}: its outcome could be known."
            if run.state == "cancelled" and not self._was_cancelled(run):
                yield f"{run}: nobody cancelled it."
            has_cause = run.id in self.record.rejected or schedule.timeout or self._is_bad(run)
            could_go_on = not interrupted or run.followed or schedule.idempotent
            if run.state == "failed" and not has_cause and could_go_on:
                yield f"{run}: nothing was wrong with it. {run.error}"

    def unchecked(self):
        for run in self.runs.values():
            has_check = self.schedules[run.schedule].bad_every
            passed = run.id in self.record.checked and not self._is_bad(run)
            if has_check and run.state == "succeeded" and not (passed or run.unchanged):
                yield f"{run}: its check had not passed."
            if self._is_bad(run) and run.ends_covered and any(run.rows[-1]):
                yield f"{run}: its check failed, and its last step was not rolled back."

    def _is_bad(self, run):
        return self.schedules[run.schedule].has_bad_rows(run.id)

    def _was_cancelled(self, run):
        cancelled = "SELECT 1 FROM backfills WHERE id = ? AND cancelled_at IS NOT NULL"
        return run.id in self.record.cancelled or self.query(cancelled, run.backfill_id)

    def unasked(self):
        """A slot runs once, and again only at a user's request."""
        asked = Counter(request.kind for request in self.record.requests)
        by_backfill = {each.backfill_id: each for each in self.record.requests if each.backfill_id}
        for (name, slot), runs in self.by_slot.items():
            for place, run in enumerate(runs):
                before = self.deciding_run(name, slot, before=run.created)
                state = before.state if before else None
                if place and (runs[place - 1].ended or inf) > run.created:
                    yield f"{run}: it was made while run {runs[place - 1].id} was under way."
                if run.kind == "slot" and place:
                    yield f"{run}: its slot had run already."
                elif state == "expired" and not run.backfill_id:
                    continue  # An upstream success revives it.
                elif run.kind == "rerun":
                    asked["rerun"] -= 1
                elif run.kind == "backfill":
                    request = by_backfill[run.backfill_id]
                    repeats = request.repeats or name != request.schedule
                    if state == "succeeded" and not repeats:
                        yield f"{run}: a {request.kind} repeated a slot that had succeeded."
                    if state == "lost" and not self.schedules[name].idempotent:
                        yield f"{run}: a {request.kind} repeated a lost slot."
        manual = sum(run.kind == "manual" for run in self.runs.values())
        if asked["rerun"] < 0 or manual > asked["execute"] + asked["rerun"]:
            yield "There are more reruns or manual runs than requests."

    def unwarned(self):
        """A backfill or a bulk rerun that writes a failed run's rows again says so first."""
        requests = {each.backfill_id: each for each in self.record.requests}
        for run in self.runs.values():
            before = run.backfill_id and self.deciding_run(run.schedule, run.slot, run.created)
            if not before or before.state == "succeeded" or self.schedules[run.schedule].idempotent:
                continue
            notices = requests[run.backfill_id].notices
            warned = any(text.startswith(run.schedule) and "repeat" in text for text in notices)
            if any(map(any, before.rows[run.first_step :])) and not warned:
                yield f"{run}: nothing said that it repeats rows of run {before.id}: {notices}"

    def too_early(self):
        """A run writes nothing until the upstream slots in its window have succeeded."""
        for run in self.runs.values():
            schedule, began = self.schedules[run.schedule], self.record.first_row_at.get(run.id)
            if not schedule.after or run.slot is None or began is None:
                continue
            upstream = self.schedules[schedule.after]
            done = {
                each.slot
                for each in self.runs.values()
                if each.schedule == upstream.name and each.slot is not None
                if each.state == "succeeded" and each.ended <= began
            }
            for slot in upstream.awaited_by(schedule.window(run.slot)):
                covered = not upstream.macro and any(later > slot for later in done)
                if slot >= 0 and not (slot in done or covered):
                    yield f"{run}: slot {slot} of {upstream.name} had not succeeded."

    # Nothing is stuck, and every bad ending was alerted.

    def stuck(self):
        for run in self.runs.values():
            if run.state not in ENDED:
                yield f"{run}. {run.error}"

    def left_expired(self):
        """An upstream success revives a slot that gave up waiting for it."""
        paused = {action.schedule.name for action in self.history.actions if action.kind == "pause"}
        for (name, slot), runs in self.by_slot.items():
            schedule = self.schedules[name]
            stopped = name in paused or schedule.on_failures == "disable_after_failures"
            if runs[-1].state != "expired" or stopped:
                continue
            awaited = [
                self._runs_of(schedule.after, each)
                for each in self.schedules[schedule.after].awaited_by(schedule.window(slot))
                if each >= 0 or self._runs_of(schedule.after, each)
            ]
            if all(each and each[-1].state == "succeeded" for each in awaited):
                yield f"{runs[-1]}: all that it waited for has succeeded."

    def not_retried(self):
        for run in self.runs.values():
            schedule, rejections = self.schedules[run.schedule], self.record.rejected[run.id]
            safe = (run.covered or schedule.idempotent) and not self._is_bad(run)
            if run.state == "failed" and safe and rejections <= run.retry and not schedule.timeout:
                yield f"{run}: it was rejected {rejections} times, with retry = {run.retry}."

    def not_cancelled(self):
        """Once a cancel is answered, only a run that was live then may write any more."""
        backfills = {each.backfill_id: each.cancel_answered_at for each in self.record.requests}
        for run in self.runs.values():
            answered = self.record.cancel_answered_at.get(run.id) or backfills.get(run.backfill_id)
            if not answered or self.record.last_row_at.get(run.id, 0) <= answered:
                continue
            if not any(c.state in LIVE and c.commit <= answered for c in self.changes[run.id]):
                yield f"{run}: it began after it was cancelled."

    def unaccounted(self):
        for name, schedule in self.schedules.items():
            stored = self.stored[name]
            for slot in sorted(self._slots_with_runs(name) | set(schedule.slots)):
                entries = [
                    span["reason"] if span["outcome"] == "failed" else span["outcome"]
                    for span in self.spans[name]
                    if _holds(span, slot)
                ]
                if any(not run.ended for run in self._runs_of(name, slot)):
                    continue
                if run := self.deciding_run(name, slot):
                    allowed = [[run.state]]
                elif slot < 0:
                    allowed = [[]]
                else:
                    allowed = [["skipped"]] if _may_skip(schedule) else []
                    allowed += [[]] if stored["state"] != "enabled" else []
                if entries not in allowed:
                    yield f"Slot {slot} of {name} is {entries} in the ledger, not one of {allowed}."

    def partial_backfill(self):
        """All of it, or none of it."""
        for request in self.record.requests:
            if request.backfill_id is None:
                if request.answered and request.promised:
                    yield f"A {request.kind} of {request.schedule} was answered and not saved."
                continue
            (stored,) = self.query("SELECT * FROM backfills WHERE id = ?", request.backfill_id)
            if stored["cancelled_at"]:
                continue
            own = [run for run in self.runs.values() if run.backfill_id == request.backfill_id]
            if len(own) != stored["total"]:
                yield f"Backfill {stored['id']} counts {stored['total']} of {len(own)} runs."
            for name, slot in request.promised:
                if not any(run.created > request.at_commit for run in self._runs_of(name, slot)):
                    yield f"Backfill {stored['id']} left out slot {slot} of {name}."
            for slot in request.slots:
                if not self._runs_of(request.schedule, slot):
                    yield f"Backfill {stored['id']} did not choose slot {slot}."

    def unalerted(self):
        alerts = [json.loads(alert) for (alert,) in self.query("SELECT alert FROM outbox")]
        told = Counter((alert.get("run_id"), alert["kind"]) for alert in alerts)
        for run in self.runs.values():
            endings = Counter(change.state for change in self.changes[run.id])
            expected = endings["failed"] + endings["expired"], endings["lost"]
            if run.kind == "backfill" and self.schedules[run.schedule].delivery:
                expected = 0, 0
            if (found := (told[run.id, "failed"], told[run.id, "lost"])) != expected:
                yield f"{run}: its alerts of failure and of loss are {found}, not {expected}."
        kinds = {(alert.get("schedule_name"), alert["kind"]) for alert in alerts}
        for name, schedule in self.schedules.items():
            if (
                self.stored[name]["state"] == "auto_disabled"
                and (name, "auto_disabled") not in kinds
            ):
                yield f"{name} was disabled with no alert."
            skipped = [slot for slot in schedule.slots if self._is_skipped(name, slot)]
            unchosen = schedule.macro == "window_start" and not schedule.catch_up
            if skipped and unchosen and (name, "gap") not in kinds:
                yield f"{name} reads its windows, and slots {skipped} were skipped with no alert."

    def _is_skipped(self, name, slot):
        return any(span["outcome"] == "skipped" and _holds(span, slot) for span in self.spans[name])

    def over_limit(self):
        """After every commit."""
        live, changes = {}, self.record.changes
        for change, following in zip(changes, [*changes[1:], None], strict=False):
            live.pop(change.run, None)
            if change.state in LIVE:
                live[change.run] = change.cluster
            if following and following.commit == change.commit:
                continue
            for name, count in Counter(self.runs[run].schedule for run in live).items():
                if count > self.schedules[name].concurrency:
                    yield f"{name} has {count} live runs, among {sorted(live)}."
            for name, count in Counter(live.values()).items():
                if count > (self.clusters[name].max_running or count):
                    yield f"Cluster {name} has {count} live runs, among {sorted(live)}."

    def went_back(self):
        for run_id, changes in self.changes.items():
            for before, after in pairwise(changes):
                if after.attempt < before.attempt or after.step < before.step:
                    yield f"Run {run_id} went back in its attempts or steps."
                if before.state in ENDED - {"expired"}:
                    yield f"Run {run_id} was {before.state}, and then {after.state}."

    # All views of a schedule's health agree, with each other and with what happened.

    def problems_of_views(self, views):
        advice = [(inf, text) for each in views.schedules.values() for text in each.advice]
        return [
            *(("views differ", words) for words in self.views_differ(views)),
            *(("bad advice", words) for words in self.bad_advice(self.record.advice + advice)),
        ]

    def views_differ(self, views):
        for name, seen in views.schedules.items():
            slots = sorted(self._slots_with_runs(name))
            states = [run.state for slot in slots if (run := self.deciding_run(name, slot))]
            gaps = sum(self._is_gap(name, slot) for slot in self.schedules[name].slots)
            truth = Counter(states, gap=gaps)
            for view, counts in seen.slots.items():
                for state in _SHOWN_BY[view]:
                    if counts[state] != truth[state]:
                        yield f"{view} has {counts[state]} {state} of {name}, not {truth[state]}."
            if seen.has_slots_to_mend != any(truth[state] for state in _TO_MEND):
                yield f"The list is wrong about what {name} has to mend: {truth}."
            if set(seen.failing.values()) not in [{each} for each in self._failing(name, states)]:
                yield f"Is {name} failing? {seen.failing}, with slots that are {states}."
        every = views.schedules.values()
        if views.failing_metric != sum(each.failing["list"] for each in every):
            yield f"The metrics count {views.failing_metric} failing schedules."
        if views.to_mend_metric != sum(each.has_slots_to_mend for each in every):
            yield f"The metrics count {views.to_mend_metric} schedules with slots to mend."

    def _is_gap(self, name, slot):
        return any("gap" in span["reason"] and _holds(span, slot) for span in self.spans[name])

    def _failing(self, name, states):
        """The answers that can be true: the newest slot's, or a manual run's."""
        outcomes = [state for state in states if state != "cancelled"][-1:] or ["succeeded"]
        for run in self.runs.values():
            if run.schedule == name and run.slot is None and run.state != "cancelled":
                outcomes.append(run.state)
        return {state in BAD for state in outcomes}

    def bad_advice(self, advice):
        for commit, command in advice:
            match shlex.split(command):
                case ["querybeat", "rerun", run_id, *_] if run_id.isdigit():
                    run = self.runs[int(run_id)]
                    named = [self.deciding_run(run.schedule, run.slot, commit) or run]
                case ["querybeat", "backfill", name, *_, "--from", start, "--to", end]:
                    slots = range(_seconds(start), _seconds(end))
                    named = filter(None, (self.deciding_run(name, each, commit) for each in slots))
                case _:
                    named = []
            if any(run.state == "succeeded" for run in named):
                yield f"`{command}` names a slot that had succeeded."


def _seconds(text):
    return round((datetime.fromisoformat(text) - START).total_seconds())


def _holds(span, slot):
    return seconds_of(span["after_time"]) < slot <= seconds_of(span["last_time"])


def _may_skip(schedule):
    by_default = "all" if schedule.macro == "window_start" else "latest"
    backs_off = schedule.on_failures == "skip_after_failures"
    return backs_off or (schedule.catch_up or by_default) != "all"


_HARMLESS = ("rejected", "slow")
_FAILED_COMMITS = [("commit", kind) for kind in ("refused", "request lost", "answer lost")]
_TO_MEND = ("failed", "expired", "lost", "gap")
_SHOWN_BY = {
    "why": _TO_MEND,
    "overview": _TO_MEND,
    "calendar": (*_TO_MEND, "succeeded", "cancelled"),
    "rerun": ("failed", "expired", "lost"),
}
_RUNS = """
    SELECT runs.*, schedules.name, versions.definition
    FROM runs
    JOIN schedules ON schedules.id = runs.schedule_id
    JOIN schedule_versions versions
        ON versions.schedule_id = runs.schedule_id AND versions.number = runs.version
    ORDER BY runs.id
"""
