"""Window functions over every kind of frame. Those of a probe share one order, to save time."""

import re

from tests.hiveql.judge.areas.aggregates import (
    DEPENDS_ON_ORDER,
    DIRECTIONS,
    FAULTS_OF_HIVE,
    SLOTS,
    all_differing_cells,
    of_kinds,
    one_of,
    queries_beside,
)
from tests.hiveql.judge.areas.numbers import HIVES_FAULTS, filled
from tests.hiveql.judge.probes import SCALARS, TEXTS, Probe, Shape
from tests.hiveql.judge.verdicts import Known

PER_SEED = 18
RECORDED = 3
PINNED = queries_beside(__file__)

WINDOWS_PER_PROBE = 12
ROW_WITH_NAN = 8
RANKS = ("rank()", "dense_rank()", "percent_rank()", "cume_dist()")
# These need an order without ties.
BY_POSITION = (
    *("row_number()", "ntile({tiles})", "{neighbour}({scalar})", "{neighbour}({scalar}, {steps})"),
    *("{neighbour}({number}, {steps}, {small})", "{neighbour}({text}, 1, {text})"),
)
BY_POSITION_IN_FRAME = (
    *("{edge}({scalar})", "{edge}({scalar}, true)", "{edge}(few) IGNORE NULLS"),
    "collect_list(few)",
)
OF_FRAME = (
    *("count(*)", "count({scalar})", "sum(id)", "min({scalar})", "max({scalar})", "avg(few)"),
    *("sum({small_number})", "avg({decimal})", "sum({not_bigint})", "{spread}(tiny)"),
    *("{simple}(DISTINCT few)", "percentile(small, 0.3)", "percentile_approx(price, 0.6)"),
    "covar_pop(id, few)",
)
BOUNDS = (
    *("UNBOUNDED PRECEDING", "30 PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW"),
    *("1 FOLLOWING", "3 FOLLOWING", "100 FOLLOWING", "UNBOUNDED FOLLOWING"),
)
PEER_BOUNDS = ("UNBOUNDED PRECEDING", "CURRENT ROW", "CURRENT ROW", "UNBOUNDED FOLLOWING")
PARTITIONS = ("", "", "PARTITION BY flag", "PARTITION BY id % 2, id > 11", "DISTRIBUTE BY id % 3")
CLOSE_KEYS = (
    *("few", "price", "CAST(few AS DOUBLE) / 2", "CAST(id * 0.4 AS DECIMAL(3,1))"),
    *(
        "CAST(concat('2020-01-01 00:00:0', id * 0.65) AS TIMESTAMP)",
        "date_add(DATE '2020-02-27', few)",
    ),
)
WINDOW_SLOTS = SLOTS | {
    "not_bigint": of_kinds("int", "float", "double", "decimal", *TEXTS, "timestamp"),
    "tiles": one_of("1", "3", "7", "100"),
    "steps": one_of("0", "1", "2", "20"),
    "neighbour": one_of("lag", "lead"),
    "edge": one_of("first_value", "last_value"),
}


def frame(draw, unit, bounds):
    if draw.random() < 0.15:
        return draw.choice(["", f"{unit} {draw.choice(bounds[:2])}"])
    start, end = sorted(draw.sample(range(len(bounds)), 2))
    return f"{unit} BETWEEN {bounds[start]} AND {bounds[end]}"


def over_rows(draw):
    if draw.random() < 0.35:
        return draw.choice(BY_POSITION + RANKS), ""
    return draw.choice(BY_POSITION_IN_FRAME * 2 + OF_FRAME), frame(draw, "ROWS", BOUNDS)


def over_range(draw, bounds):
    if draw.random() < 0.2:
        return draw.choice(RANKS), ""
    return draw.choice(OF_FRAME), frame(draw, "RANGE", bounds)


def probe(draw):
    def key():
        written = draw.choice(CLOSE_KEYS) if draw.random() < 0.5 else draw.column(*SCALARS[:-1])
        return written + draw.choice(DIRECTIONS)

    order, call_and_frame = draw.choice(
        [
            (f"{key()}, id", lambda: over_rows(draw)),
            (f"{key()}, id DESC", lambda: over_rows(draw)),
            (key(), lambda: over_range(draw, BOUNDS)),
            (key(), lambda: over_range(draw, BOUNDS)),
            (f"{key()}, id > 7", lambda: over_range(draw, PEER_BOUNDS)),
        ]
    )
    calls = [call_and_frame() for _ in range(WINDOWS_PER_PROBE)]
    listed = ", ".join(
        f"{filled(call, WINDOW_SLOTS, draw)} OVER {f'(w {bounds})' if bounds else 'w'} AS w{place}"
        for place, (call, bounds) in enumerate(calls)
    )
    partition = draw.choice(PARTITIONS)
    window = f"{partition} {'SORT' if 'DISTRIBUTE' in partition else 'ORDER'} BY {order}".strip()
    return Probe(f"SELECT id, {listed} FROM samples WINDOW w AS ({window})", Shape.QUERY)


def is_misplaced_range(cell):
    """Hive loses its way at NaN, and at a NULL that is out of its default place or no number."""
    order = cell.rest.rpartition(" BY ")[2]
    has_odd_nulls = re.search("NULLS|word|_text|bounded|padded|flag", order)
    overflows = re.match("big|wide|real_number", order)
    if order.startswith("real_number") and cell.id == ROW_WITH_NAN:
        return not re.match(r"\w+\(\) |.* ROWS ", cell.call)
    return bool(re.search(r"RANGE .*\d (PREC|FOLL)", cell.call) and (has_odd_nulls or overflows))


def is_negative_count(cell):
    return cell.call.startswith("count(*)") and cell.hive < 0 and cell.ours == 0


def is_left_by_subtraction(cell):
    """Hive takes the rows that leave a frame from its total: NaN stays, and NULL becomes 0."""
    if not re.match(r"(sum|avg)\(.* BETWEEN (\d|CURRENT)|(sum|avg)\(.* (ROWS|RANGE) \d", cell.call):
        return False
    has_extremes = re.match(r"...\((single|real_number|number_text|date_text|moment)", cell.call)
    has_overflowed = cell.call.startswith("sum(wide)") and cell.ours is None
    return (
        bool(has_extremes)
        or has_overflowed
        or (cell.ours is None and not abs(float(cell.hive)) > 0)
    )


def overflows_a_running_total(cell):
    """In a RANGE, Hive keeps a decimal's total in the column's own type, and loses what is over."""
    if not re.match(r"avg\(price\) .*RANGE BETWEEN (\d|CURRENT)", cell.call) or cell.ours is None:
        return False
    return cell.hive is None or abs(float(cell.hive) - float(cell.ours)) > 1000


def changes_a_constant(cell):
    return cell.call.startswith("avg(0.5) OVER") and cell.ours == "0.50000"


FAULTY_FRAMES = (
    is_misplaced_range,
    is_negative_count,
    is_left_by_subtraction,
    overflows_a_running_total,
    changes_a_constant,
)
KNOWN = [
    Known(
        HIVES_FAULTS,
        all_differing_cells(*FAULTY_FRAMES, *FAULTS_OF_HIVE, *DEPENDS_ON_ORDER),
    )
]
