"""Schedules. Each is named by its name or its id."""

from collections.abc import Iterator
from datetime import datetime

from querybeat.client.replies import Reply, Routes
from querybeat.client.rest import Time, segment, time_text
from querybeat.client.runs import Marked, NewRun, Run


class Health(Reply):
    well: bool
    failing: bool
    to_mend: dict[str, int]  # Slots, by what is wrong with them.


class Schedule(Reply):
    id: int
    name: str
    owner: str
    state: str
    reason: str | None
    version: int
    cluster: str
    trigger: str
    fires: str
    time_zone: str
    next_slot: datetime | None
    last_slot: datetime | None
    created_at: datetime
    updated_at: datetime


class ListedSchedule(Schedule):
    last_run: Run | None
    health: Health


class ScheduleInFull(ListedSchedule):
    sql: str
    next_times: list[datetime]
    recent_runs: list[Run]


class Resumed(Schedule):
    next_times: list[datetime]
    notices: list[str]


class Renamed(Schedule):
    notices: list[str]


class ResumedAfterRestore(Reply):
    resumed: list[Resumed]
    left_paused: list[str]  # A sentence for each.


class Finding(Reply):
    code: str
    text: str
    fix: str | None  # A command for a shell.
    run_id: int | None


class Explanation(Reply):
    schedule: str
    state: str
    fires: str
    findings: list[Finding]
    blocks: list[str]
    health: Health


class Schedules(Routes):
    def search(
        self,
        name: str | None = None,
        *,
        owner: str | None = None,
        cluster: str | None = None,
        state: str | None = None,
        failing: bool | None = None,
        to_mend: bool | None = None,
    ) -> Iterator[ListedSchedule]:
        """`name` matches any part of one."""
        found = self._rest.every(
            "schedules",
            "schedules",
            name=name,
            owner=owner,
            cluster=cluster,
            state=state,
            failing=failing,
            to_mend=to_mend,
        )
        return map(ListedSchedule.model_validate, found)

    def get(self, schedule: str | int) -> ScheduleInFull:
        return ScheduleInFull.model_validate(self._rest.get(_path(schedule)))

    def why(self, schedule: str | int) -> Explanation:
        return Explanation.model_validate(self._rest.get(f"why/{segment(schedule)}"))

    def execute(self, schedule: str | int, *, key: str | None = None) -> NewRun:
        """Start a run now, on the latest slot's window and without waiting for its inputs."""
        return NewRun.model_validate(self._rest.post(f"{_path(schedule)}/execute", key=key))

    def pause(self, schedule: str | int) -> Schedule:
        return Schedule.model_validate(self._rest.post(f"{_path(schedule)}/pause"))

    def resume(self, schedule: str | int, *, skip_missed: bool = False) -> Resumed:
        reply = self._rest.post(f"{_path(schedule)}/resume", {"skip_missed": skip_missed})
        return Resumed.model_validate(reply)

    def resume_restored(self, *, skip_missed: bool = False) -> ResumedAfterRestore:
        """All that `querybeat restore` paused."""
        reply = self._rest.post("restore/resume", {"skip_missed": skip_missed})
        return ResumedAfterRestore.model_validate(reply)

    def rename(self, schedule: str | int, name: str) -> Renamed:
        return Renamed.model_validate(self._rest.post(f"{_path(schedule)}/rename", {"name": name}))

    def mark_done(self, schedule: str | int, start: Time, end: Time, note: str) -> Marked:
        """The failed, expired and lost slots of the range. Its end is excluded."""
        body = {"from": time_text(start), "to": time_text(end), "note": note}
        return Marked.model_validate(self._rest.post(f"{_path(schedule)}/mark_done", body))

    def drop(self, schedule: str | int, *, force: bool = False) -> Schedule:
        """With `force`, also if others wait on it, which breaks those."""
        return Schedule.model_validate(self._rest.delete(_path(schedule), force=force or None))


def _path(schedule: str | int) -> str:
    return f"schedules/{segment(schedule)}"
