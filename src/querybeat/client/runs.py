"""Runs."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from querybeat.client.errors import Unsuccessful
from querybeat.client.replies import Reply, Routes
from querybeat.client.rest import Time, time_text
from querybeat.client.sql import Result
from querybeat.client.waiting import polled


class Inputs(Reply):
    found: list[str]
    missing: list[str]
    errors: list[str]


class Check(Reply):
    name: str
    state: str
    warns_only: bool
    bad_rows: int | None
    more_rows: bool  # The count stopped at its limit.
    text: str


class Load(Reply):
    step: int
    into: str
    rows: int
    watermark_from: str | None
    watermark_to: str | None
    held_back: str | None


class Waits(Reply):
    """The parts of a run's lateness, in seconds."""

    inputs: float
    place: float
    worker: float
    cluster: float
    other: float


class DoneMark(Reply):
    by: str
    at: datetime
    note: str


class Marked(Reply):
    schedule: str
    slots: int  # 0 if they were marked before.
    notices: list[str]


class SkippedSlots(Reply):
    schedule_id: int
    schedule: str
    first: datetime
    last: datetime
    slots: int
    reason: str
    explanation: str


class Run(Reply):
    id: int
    schedule_id: int | None
    schedule: str | None
    version: int | None
    kind: str
    state: str
    owner: str
    cluster: str
    nominal_time: datetime
    window_start: datetime
    window_end: datetime
    rerun_of: int | None
    attempts: int
    node: str | None
    query_id: str | None
    error: str | None
    inputs: Inputs | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    seconds: float | None
    # An older node says none of these.
    waits_for: str | None = None
    rows: int | None = None
    unchanged: bool = False
    idle_because: str | None = None
    checks: Sequence[Check] = ()
    loads: Sequence[Load] = ()
    late_seconds: float | None = None
    waited: Waits | None = None
    marked_done: DoneMark | None = None


class NewRun(Run):
    notices: Sequence[str] = ()  # Such as which committed work it repeats.


class Attempt(Reply):
    number: int
    state: str
    node: str | None
    query_id: str | None
    error: str | None
    started_at: datetime
    finished_at: datetime | None


class RunInFull(Run):
    steps: list[str]
    history: list[Attempt]


class Runs(Routes):
    def search(
        self,
        schedule: str | int | None = None,
        *,
        states: Sequence[str] = (),
        start: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
    ) -> Iterator[Run]:
        """Newest first. Pages are fetched as they are needed.

        `start` and `end` take those whose nominal time is in that range, and those that ran in it.
        """
        filters = {"schedule": schedule, "state": states or None, **_range(start, end)}
        found = self._rest.newest_first("runs", "runs", limit, "per_page", **filters)
        return map(Run.model_validate, found)

    def skipped(
        self,
        schedule: str | int | None = None,
        *,
        start: Time | None = None,
        end: Time | None = None,
    ) -> Iterator[SkippedSlots]:
        """The slots that got no run, latest first."""
        route = "skipped_slots"
        found = self._rest.every(route, route, schedule=schedule, **_range(start, end))
        return map(SkippedSlots.model_validate, found)

    def get(self, run: Run | int) -> RunInFull:
        return RunInFull.model_validate(self._rest.get(_path(run)))

    def wait(
        self, run: Run | int, *, timeout: float | None = None, check: bool = True
    ) -> RunInFull:
        """Until it has ended. With `check`, any end but a success raises `Unsuccessful`."""
        states = polled(lambda: self.get(run), f"Run {_id(run)}", timeout)
        ended = next(each for each in states if each.finished_at)
        if check and ended.state != "succeeded":
            raise Unsuccessful(f"Run {ended.id} ended as {ended.state}: {ended.error}")
        return ended

    def result(self, run: Run | int, *, step: int | None = None, check: bool = True) -> Result:
        """Of the last step, or of `step`, from 1. With `check`, a cut one raises `ResultCut`."""
        result = Result.model_validate(self._rest.get(f"{_path(run)}/result", step=step))
        return result.whole("Pass check=False for those that were kept.") if check else result

    def log(self, run: Run | int) -> str:
        return self._rest.request("GET", f"{_path(run)}/log").text

    def cancel(self, run: Run | int) -> Run:
        """It does not wait for the run to stop."""
        return Run.model_validate(self._rest.post(f"{_path(run)}/cancel"))

    def rerun(self, run: Run | int, *, resume: bool = False, key: str | None = None) -> NewRun:
        """With `resume`, from the step that failed."""
        reply = self._rest.post(f"{_path(run)}/rerun", {"resume": resume}, key=key)
        return NewRun.model_validate(reply)

    def mark_done(self, run: Run | int, note: str) -> Marked:
        """Its failed, expired or lost slot then counts as done."""
        return Marked.model_validate(self._rest.post(f"{_path(run)}/mark_done", {"note": note}))


def _range(start: Time | None, end: Time | None) -> dict[str, str | None]:
    return {"from": time_text(start), "to": time_text(end)}


def _id(run: Run | int) -> int:
    return run.id if isinstance(run, Run) else int(run)


def _path(run: Run | int) -> str:
    return f"runs/{_id(run)}"
