"""What a run found out on its way. Stored as JSON without its defaults."""

from dataclasses import dataclass, replace
from enum import StrEnum


@dataclass(frozen=True, slots=True, kw_only=True)
class LoadReport:
    step: int
    into: str
    rows: int
    # The watermark before and after. None while it has no value.
    watermark_from: str | None = None
    watermark_to: str | None = None
    held_back: str | None = None  # Why the watermark stops short of the source's newest row.

    @property
    def words(self) -> str:
        text = f"Read {self.rows:,} row(s) for {self.into}."
        if self.watermark_to != self.watermark_from:
            start = f"from {self.watermark_from} " if self.watermark_from is not None else ""
            text += f" The watermark goes {start}to {self.watermark_to}."
        elif self.watermark_to is not None:
            text += f" The watermark stays at {self.watermark_to}."
        return f"{text} It is held back: {self.held_back}" if self.held_back else text


@dataclass(frozen=True, slots=True, kw_only=True)
class StepRows:
    step: int
    rows: int


class CheckState(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckReport:
    """It holds no rows, since it is shown to users who may not read them."""

    name: str
    state: CheckState
    warns_only: bool = False
    bad_rows: int | None = None
    more_rows: bool = False  # The count stopped at its limit.
    text: str  # All of this as a sentence, with the error if there was one.


@dataclass(frozen=True, slots=True, kw_only=True)
class RunReport:
    loads: tuple[LoadReport, ...] = ()
    written: tuple[StepRows, ...] = ()  # Only in a run of several steps.
    first_step: int = 0  # Where a rerun that resumes began.
    checks: tuple[CheckReport, ...] = ()
    checked_after_commit: bool = False  # The last step is done, whatever becomes of its checks.
    conditions_met: bool = False  # They are not asked again, since the work may change the answer.
    watched: str | None = None  # A digest of the `when_changed` tables, from before the work.
    idle_because: str | None = None  # Why the run is `unchanged`.

    @property
    def warnings(self) -> str:
        """The warn checks that did not pass, in words."""
        unmet = (check for check in self.checks if check.state is not CheckState.PASSED)
        return " ".join(check.text for check in unmet if check.warns_only)

    def rows_of(self, step: int) -> int | None:
        return next((each.rows for each in self.written if each.step == step), None)

    def with_rows(self, step: int, rows: int) -> "RunReport":
        return replace(self, written=(*self.written, StepRows(step=step, rows=rows)))

    def load_of(self, step: int) -> LoadReport | None:
        return next((load for load in self.loads if load.step == step), None)

    def with_load(self, load: LoadReport) -> "RunReport":
        return replace(self, loads=(*self.without_load(load.step).loads, load))

    def without_load(self, step: int) -> "RunReport":
        return replace(self, loads=tuple(load for load in self.loads if load.step != step))
