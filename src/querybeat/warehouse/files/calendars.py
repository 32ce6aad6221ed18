"""Dates and timestamps as their writer meant them. Parquet and ORC store only numbers."""

from dataclasses import dataclass

from querybeat.warehouse.duck import literal


@dataclass(frozen=True)
class Calendar:
    zone: str | None = None  # Hive stores a timestamp as UTC, and names the zone to show it in.
    julian_dates: bool = False  # Before October 1582, as Java's old classes count.
    julian_timestamps: bool = False

    def date(self, sql: str) -> str:
        return f"CAST({_from_julian(sql)} AS DATE)" if self.julian_dates else sql

    def timestamp(self, sql: str) -> str:
        if self.julian_timestamps:
            sql = _from_julian(f"CAST({sql} AS TIMESTAMP)")
        if self.zone and self.zone != "UTC":
            sql = f"timezone({literal(self.zone)}, timezone('UTC', CAST({sql} AS TIMESTAMP)))"
        return sql


def _from_julian(moment: str) -> str:
    """Else 0001-01-01, a common "always", would be read as two days earlier."""
    # Julian years that start in March, so that a leap day is a year's last.
    year = f"floor((4 * (CAST({moment} AS DATE) - DATE '1970-01-01' + 719470) + 3) / 1461)"
    days_apart = f"CAST(floor({year} / 100) - floor({year} / 400) - 2 AS INTEGER)"
    is_julian = f"{moment} < DATE '1582-10-15' AND isfinite({moment})"
    return f"CASE WHEN {is_julian} THEN {moment} - to_days({days_apart}) ELSE {moment} END"
