"""What a run found out on its way. Stored as JSON without its defaults."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True, kw_only=True)
class LoadReport:
    step: int
    into: str
    rows: int
    # The watermark before and after. None while it has no value.
    watermark_from: str | None = None
    watermark_to: str | None = None
    held_back: str | None = None  # Why the watermark stops short of the source's newest row.


@dataclass(frozen=True, slots=True, kw_only=True)
class RunReport:
    loads: tuple[LoadReport, ...] = ()

    def load_of(self, step: int) -> LoadReport | None:
        return next((load for load in self.loads if load.step == step), None)

    def with_load(self, load: LoadReport) -> "RunReport":
        return replace(self, loads=(*self.without_load(load.step).loads, load))

    def without_load(self, step: int) -> "RunReport":
        return replace(self, loads=tuple(load for load in self.loads if load.step != step))
