"""A window's frame: ROWS or RANGE BETWEEN one bound AND another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.digits import unscaled
from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.sorting import SortKey
from querybeat.warehouse.hiveql.types import BIGINT, DATE, DOUBLE, TIMESTAMP, Kind, Type
from querybeat.warehouse.hiveql.values import Value, fill, typed

_MICROSECONDS = 1_000_000


class _Side(IntEnum):
    UNBOUNDED_PRECEDING = -2
    PRECEDING = -1
    CURRENT_ROW = 0
    FOLLOWING = 1
    UNBOUNDED_FOLLOWING = 2


@dataclass(frozen=True, slots=True)
class _Bound:
    side: _Side
    distance: Value | None = None

    @property
    def sql(self) -> str:
        words = self.side.name.replace("_", " ")
        return f"{self.distance.sql} {words}" if self.distance else words


@dataclass(frozen=True, slots=True)
class Frame:
    keys: Sequence[SortKey]  # They sort as the window's own do, but may be of another type.
    unit: str
    start: _Bound
    end: _Bound
    without_peers: bool = False

    @property
    def sql(self) -> str:
        exclusion = " EXCLUDE GROUP" if self.without_peers else ""
        return f"{self.unit} BETWEEN {self.start.sql} AND {self.end.sql}{exclusion}"


def frame_of(
    node: exp.Expr,
    keys: Sequence[SortKey],
    value_of: Callable[[exp.Expr], Value],
    dialect: Dialect,
) -> Frame:
    allow_only(node, "kind", "start", "start_side", "end", "end_side")
    start, end = _bound(node, "start", value_of), _bound(node, "end", value_of)
    is_outside = start.side is _Side.UNBOUNDED_FOLLOWING or end.side is _Side.UNBOUNDED_PRECEDING
    if is_outside or start.side > end.side:
        raise StatementFailed(f"The frame {node.sql('hive')} ends before it starts.")
    frame = Frame(keys, node.text("kind").upper(), start, end)
    distances = [bound.distance for bound in (start, end) if bound.distance]
    if frame.unit != "RANGE" and any(each.type.is_interval for each in distances):
        raise StatementFailed(f"{frame.unit} takes a count, and no interval. Use RANGE.")
    if frame.unit != "RANGE" or not distances:
        return frame
    if len(keys) != 1 or keys[0].value.type.parts:
        raise StatementFailed(
            "RANGE with a distance needs an ORDER BY of one plain value. Or else use ROWS."
        )
    if dialect is Dialect.HIVE and all(isinstance(each.literal, int) for each in distances):
        return _as_hive_measures(frame)
    for distance in distances:
        if not _measures(distance.type, keys[0].value.type):
            raise StatementFailed(
                f"RANGE cannot measure {keys[0].value.type} by a distance of type {distance.type}."
            )
    return frame


def _measures(distance: Type, key: Type) -> bool:
    if distance.is_interval:
        return key.is_time or key.is_interval
    return key.is_number or (key == DATE and distance.is_integer and distance != BIGINT)


def _bound(node: exp.Expr, edge: str, value_of: Callable[[exp.Expr], Value]) -> _Bound:
    written, side = node.args.get(edge) or "CURRENT ROW", node.text(f"{edge}_side").upper()
    if written == "CURRENT ROW" and not side:
        return _Bound(_Side.CURRENT_ROW)
    if written == "CURRENT ROW" or not side:
        raise StatementFailed(
            "A frame's bound is CURRENT ROW, or a distance before PRECEDING or FOLLOWING."
        )
    if isinstance(written, str):
        return _Bound(_Side[f"UNBOUNDED_{side}"])
    distance = value_of(written)
    is_negative = not isinstance(distance.literal, str | None) and distance.literal < 0
    if is_negative or not (distance.type.is_number or distance.type.is_interval):
        raise StatementFailed(f"A frame's distance is 0 or more, not {written.sql('hive')}.")
    if distance.type.is_number and written.find(exp.Column):
        complaint = "error('The distance in a frame is NULL, negative or too great.')"
        template = f"if($1 >= 0 AND CAST($1 AS DOUBLE) < 1e18, $1, {complaint})"
        distance = fill(template, distance.type, distance)
    return _Bound(_Side[side], distance)


def _as_hive_measures(frame: Frame) -> Frame:
    """Hive looks for the first row that is further away than the distance.

    So a frame that lies all on one side of its row lacks the rows at exactly the nearer distance.
    A NULL key has no distance, and there such a frame lacks its peers, unless they come last.
    """
    key = frame.keys[0]
    starts_after = frame.start.side is _Side.FOLLOWING and _amount(frame.start) > 0
    ends_before = frame.end.side is _Side.PRECEDING and _amount(frame.end) > 0
    if not (key.value.type.is_number or key.value.type.is_time):
        return _without_distances(frame, starts_after or ends_before)

    def measured(bound: _Bound, is_nearer: bool) -> _Bound:
        if not bound.distance:
            return bound
        looks_down = (bound.side is _Side.PRECEDING) != key.descending
        return replace(bound, distance=_distance(key.value, _amount(bound), is_nearer, looks_down))

    return replace(
        frame,
        keys=[replace(key, value=_measurable(key.value))],
        start=measured(frame.start, starts_after),
        end=measured(frame.end, ends_before),
        without_peers=starts_after or (ends_before and key.nulls_first),
    )


def _amount(bound: _Bound) -> int:
    return int(bound.distance.literal or 0) if bound.distance else 0


def _without_distances(frame: Frame, is_to_one_side: bool) -> Frame:
    """Two texts, or two truth values, are equal or else further apart than any distance."""
    start, end = (
        _Bound(_Side.CURRENT_ROW) if bound.distance else bound for bound in (frame.start, frame.end)
    )
    return Frame(frame.keys, frame.unit, start, end, is_to_one_side)


def _measurable(key: Value) -> Value:
    """A number with room for any distance: in days, microseconds or a decimal's last digit."""
    if key.type.is_floating:
        return typed(key, DOUBLE)
    if key.type.kind is Kind.DECIMAL:
        return unscaled(key)
    if key.type == BIGINT:
        return fill("CAST($1 AS HUGEINT)", BIGINT, key)
    if key.type == DATE:
        return fill("($1 - DATE '1970-01-01')", BIGINT, key)
    return fill("epoch_us($1)", BIGINT, key) if key.type == TIMESTAMP else typed(key, BIGINT)


def _distance(key: Value, amount: int, is_nearer: bool, looks_down: bool) -> Value:
    """The greatest that Hive takes for `amount`, or for a nearer bound the least beyond it."""
    if key.type.is_floating:
        least_step = f"(if(isfinite($1), abs($1), 0) + {amount}) * {2**-52}"
        return fill(f"({amount} + {least_step})" if is_nearer else str(amount), DOUBLE, key)
    # Hive cuts the difference of decimals to a whole number, and timestamps to whole seconds.
    unit = _MICROSECONDS if key.type == TIMESTAMP else 10**key.type.scale
    distance = min((amount + 1) * unit - (0 if is_nearer else 1), 10**38 // 2)
    if key.type != TIMESTAMP:
        return Value(str(distance), BIGINT)
    fraction = f"coalesce(microsecond($1) % {unit}, 0)"
    skipped = f"({unit - 1} - {fraction})" if looks_down else fraction
    return fill(f"({distance} - {skipped})", BIGINT, key)
