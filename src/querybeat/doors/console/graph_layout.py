"""Places the boxes and arrows of a graph without cycles, in layers. Sizes are in pixels.

An arrow that spans layers gets a lane in each, so that it passes between the boxes there. Arrows
from one box share their lanes.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from querybeat.caching import MEGABYTE, Cache, cached

BOX_WIDTH = 184
BOX_HEIGHT = 68
_LAYER_GAP = 44
_BOX_GAP = 14
_MARGIN = 6
_ARROWHEAD = 8
_PAGE_WIDTH = 1110
_SWEEPS = 3

Arrow = tuple[int, int]  # From one box to another.


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True, slots=True)
class Drawing:
    width: int
    height: int
    corners: dict[int, Point]  # The top left of each box, layer after layer.
    paths: dict[Arrow, str]  # As SVG's `d`.


class _Place(NamedTuple):
    """A box, or in a later layer, the lane of its arrows."""

    box: int
    layer: int


@cached(Cache(16 * MEGABYTE))
def draw(boxes: tuple[int, ...], arrows: tuple[Arrow, ...]) -> Drawing:
    """From left to right, unless that is wider than the page and downward is narrower."""
    layers = _Layers(boxes, arrows)
    layers.untangle()
    rightward = _Plane(layers, downward=False)
    if rightward.size.x <= _PAGE_WIDTH:
        return rightward.drawing()
    return min(rightward, _Plane(layers, downward=True), key=lambda each: each.size.x).drawing()


def _layer_of_each(boxes: Sequence[int], arrows: Sequence[Arrow]) -> dict[int, int]:
    sources: dict[int, list[int]] = {box: [] for box in boxes}
    targets: dict[int, list[int]] = {box: [] for box in boxes}
    for source, target in arrows:
        sources[target].append(source)
        targets[source].append(target)
    order = list(TopologicalSorter(sources).static_order())
    layer_of: dict[int, int] = {}
    for box in order:
        layer_of[box] = max((layer_of[source] + 1 for source in sources[box]), default=0)
    # Each then moves up to the first that needs it, which shortens the arrows.
    for box in reversed(order):
        layer_of[box] = min((layer_of[each] - 1 for each in targets[box]), default=layer_of[box])
    return layer_of


class _Layers:
    def __init__(self, boxes: Sequence[int], arrows: Sequence[Arrow]) -> None:
        layer_of = _layer_of_each(boxes, arrows)
        self.boxes = {_Place(box, layer_of[box]): box for box in boxes}
        self.routes: dict[Arrow, list[_Place]] = {}
        self.before: dict[_Place, set[_Place]] = defaultdict(set)
        self.after: dict[_Place, set[_Place]] = defaultdict(set)
        for source, target in arrows:
            route = [_Place(source, layer) for layer in range(layer_of[source], layer_of[target])]
            route.append(_Place(target, layer_of[target]))
            self.routes[source, target] = route
            for earlier, later in pairwise(route):
                self.after[earlier].add(later)
                self.before[later].add(earlier)
        self.rows: list[list[_Place]] = [[] for _ in range(max(layer_of.values()) + 1)]
        for place in dict.fromkeys([*self.boxes, *self.before]):
            self.rows[place.layer].append(place)

    def sweeps(self) -> Iterable[tuple[list[_Place], dict[_Place, set[_Place]]]]:
        """Back and forth, each row with the neighbours of its places in the row just visited."""
        for _ in range(_SWEEPS):
            yield from ((row, self.before) for row in self.rows[1:])
            yield from ((row, self.after) for row in self.rows[-2::-1])
        yield from ((row, self.before) for row in self.rows[1:])

    def untangle(self) -> None:
        """Sorts each row by where its neighbours are, which leaves few arrows crossed."""
        ranks = {place: float(rank) for row in self.rows for rank, place in enumerate(row)}
        for row, neighbours in self.sweeps():
            row.sort(key=lambda place: _amid(place, neighbours[place], ranks))
            ranks.update({place: rank for rank, place in enumerate(row)})


class _Plane:
    """Gives each place a position along the flow, and one across it."""

    def __init__(self, layers: _Layers, *, downward: bool) -> None:
        self._layers = layers
        self._downward = downward
        self._length, self._breadth = self._turned(BOX_WIDTH, BOX_HEIGHT)
        self._middles: dict[_Place, float] = {}
        for row in layers.rows:
            self._pack(row, [0.0] * len(row))
        for row, neighbours in layers.sweeps():
            self._pack(row, [self._wish(place, neighbours[place]) for place in row])

        first = min(middle - self._room(place) / 2 for place, middle in self._middles.items())
        last = max(middle + self._room(place) / 2 for place, middle in self._middles.items())
        self._middles = {place: middle - first for place, middle in self._middles.items()}
        self.size = self._turned(self._start(len(layers.rows)) - _LAYER_GAP + _MARGIN, last - first)

    def _turned(self, along: float, across: float) -> Point:
        x, y = (across, along) if self._downward else (along, across)
        return Point(round(x), round(y))

    def _start(self, layer: int) -> int:
        return _MARGIN + layer * (self._length + _LAYER_GAP)

    def _room(self, place: _Place) -> int:
        return _BOX_GAP + (self._breadth if place in self._layers.boxes else 0)

    def _wish(self, place: _Place, neighbours: set[_Place]) -> float:
        """Boxes line up with boxes and lanes with lanes, or each would push the other aside."""
        boxes = self._layers.boxes
        alike = {each for each in neighbours if (each in boxes) == (place in boxes)}
        return _amid(place, alike or neighbours, self._middles)

    def _pack(self, row: list[_Place], wishes: list[float]) -> None:
        """Each as near its wish as may be, in order and without overlap."""
        steps = ((self._room(one) + self._room(other)) / 2 for one, other in pairwise(row))
        offsets = list(accumulate(steps, initial=0.0))
        shifts = _never_falling(wish - at for wish, at in zip(wishes, offsets, strict=True))
        for place, offset, shift in zip(row, offsets, shifts, strict=True):
            self._middles[place] = offset + shift

    def drawing(self) -> Drawing:
        layers = self._layers
        corners = {
            place.box: self._turned(
                self._start(place.layer), self._middles[place] - self._breadth / 2
            )
            for row in layers.rows
            for place in row
            if place in layers.boxes
        }
        paths = {arrow: self._path(route) for arrow, route in layers.routes.items()}
        return Drawing(self.size.x, self.size.y, corners, paths)

    def _path(self, route: list[_Place]) -> str:
        """Straight through each layer, and bent only in the gaps between them."""

        def at(along: float, across: float) -> str:
            return "{},{}".format(*self._turned(along, across))

        first, last = route[0], route[-1]
        end = self._start(last.layer) - _ARROWHEAD
        steps = [f"M{at(self._start(first.layer) + self._length, self._middles[first])}"]
        for earlier, later in pairwise(route):
            old, new = self._middles[earlier], self._middles[later]
            if round(old) != round(new):
                leaves = self._start(later.layer) - _LAYER_GAP
                arrives = min(self._start(later.layer), end)
                half = (leaves + arrives) / 2
                steps.append(f"L{at(leaves, old)} C{at(half, old)} {at(half, new)}")
                steps.append(at(arrives, new))
        return " ".join([*steps, f"L{at(end + 1, self._middles[last])}"])


def _amid(place: _Place, neighbours: set[_Place], positions: dict[_Place, float]) -> float:
    """Without neighbours, it stays where it is."""
    return median(positions[each] for each in neighbours) if neighbours else positions[place]


def _never_falling(wishes: Iterable[float]) -> list[float]:
    """The nearest such sequence: where wishes fall, neighbours share their mean."""
    pools: list[tuple[float, int]] = []  # A mean, and how many share it.
    for wish in wishes:
        mean, count = wish, 1
        while pools and pools[-1][0] > mean:
            earlier_mean, earlier_count = pools.pop()
            mean = (mean * count + earlier_mean * earlier_count) / (count + earlier_count)
            count += earlier_count
        pools.append((mean, count))
    return [mean for mean, count in pools for _ in range(count)]
