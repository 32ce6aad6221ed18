"""Backfills, and reruns in bulk."""

from collections.abc import Callable, Sequence
from datetime import datetime

from querybeat import limits
from querybeat.client.errors import Unsuccessful
from querybeat.client.replies import Reply, Routes
from querybeat.client.rest import Time, time_text
from querybeat.client.waiting import polled


class Backfill(Reply):
    id: int
    schedule: str | None  # None when it was asked of every schedule.
    author: str
    asked_for: str
    state: str
    total: int
    ended: int
    runs: dict[str, int]  # By state.
    created_at: datetime

    @property
    def summary(self) -> str:
        return f"Backfill {self.id} {self.state}: {tally(self.runs)}."


class Window(Reply):
    start: datetime
    end: datetime


class Choice(Reply):
    """The slots of one schedule in the range, and how many of them are `owed` a run."""

    schedule: str
    slots: int
    done: int
    states: dict[str, int]
    owed: int
    first: datetime | None
    last: datetime | None
    # An older node does not say.
    windows: Sequence[Window] = ()
    windows_in_words: str | None = None


class Selection(Reply):
    schedules: list[Choice]
    owed: int
    backfill: Backfill | None  # None after a dry run, or when nothing is owed.
    notices: list[str]


class Backfills(Routes):
    """A time without an offset is in the schedule's zone. `end` is excluded."""

    def start(
        self,
        schedule: str | int,
        start: Time,
        end: Time,
        *,
        all: bool = False,
        downstream: bool = False,
        resume: bool = False,
        dry_run: bool = False,
        key: str | None = None,
    ) -> Selection:
        """Run the slots that are missing or failed. With `all`, also those that succeeded."""
        body = {
            "schedule": str(schedule),
            "from": time_text(start),
            "to": time_text(end),
            "all": all,
            "downstream": downstream,
            "resume": resume,
            "dry_run": dry_run,
        }
        return Selection.model_validate(self._rest.post("backfills", body, key=key))

    def rerun(
        self,
        schedule: str | int | None = None,
        *,
        run_id: int | None = None,
        every_schedule: bool = False,
        states: Sequence[str] | None = None,
        start: Time | None = None,
        end: Time | None = None,
        downstream: bool = False,
        resume: bool = False,
        dry_run: bool = False,
        key: str | None = None,
    ) -> Selection:
        """Run one run's slot again, or slots by state (default: failed and expired) and time."""
        body = {
            "schedule": None if schedule is None else str(schedule),
            "run_id": run_id,
            "every_schedule": every_schedule,
            "states": states,
            "from": time_text(start),
            "to": time_text(end),
            "downstream": downstream,
            "resume": resume,
            "dry_run": dry_run,
        }
        return Selection.model_validate(self._rest.post("reruns", body, key=key))

    def latest(
        self, schedule: str | int | None = None, *, limit: int = limits.PAGE_SIZE
    ) -> list[Backfill]:
        reply = self._rest.get("backfills", schedule=schedule, per_page=limit)
        return list(map(Backfill.model_validate, reply["backfills"]))

    def get(self, backfill_id: int) -> Backfill:
        return Backfill.model_validate(self._rest.get(f"backfills/{backfill_id}"))

    def wait(
        self,
        backfill_id: int,
        *,
        timeout: float | None = None,
        check: bool = True,
        on_progress: Callable[[Backfill], object] | None = None,
    ) -> Backfill:
        """Until it has ended. With `check`, any end but a success raises `Unsuccessful`."""
        for found in polled(lambda: self.get(backfill_id), f"Backfill {backfill_id}", timeout):
            if found.state not in ("running", "cancelling"):
                break
            if on_progress:
                on_progress(found)
        if check and found.state != "succeeded":
            raise Unsuccessful(found.summary)
        return found

    def cancel(self, backfill_id: int) -> Backfill:
        return Backfill.model_validate(self._rest.post(f"backfills/{backfill_id}/cancel"))


def tally(counts: dict[str, int]) -> str:
    words = (f"{count:,} {state.replace('_', ' ')}" for state, count in counts.items())
    return ", ".join(words) or "none"
