"""Pipelines: what holds them up, who sees what of them, and where their boxes go."""

import random
import re
from itertools import combinations, pairwise

import pytest

from querybeat.doors.console.graph_layout import BOX_HEIGHT, BOX_WIDTH, draw
from querybeat.service.diagnosis import pipelines
from tests.access.people import HIDE, ok
from tests.support.console import Visitor

FAILS = "SELECT assert_true(false)"


def create(rig, name, options="", command="SELECT 1"):
    rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY HOUR {options} AS {command}")


def holds(rig, user="admin"):
    """Of the links that are not clear."""
    return {
        " > ".join(pipeline.members[each].schedule.name for each in pair): hold.name
        for pipeline in pipelines.every(rig.caller(user))
        for pair, hold in pipeline.holds.items()
        if hold
    }


@pytest.mark.slow
def test_the_blocked_side_of_a_diamond_is_marked_until_it_is_mended(any_rig):
    rig, admin = any_rig, Visitor(any_rig)
    create(rig, "top")
    create(rig, "bad", "AFTER top", FAILS)
    create(rig, "good", "AFTER top")
    create(rig, "joined", "AFTER bad, good")
    create(rig, "mail", "AFTER joined")
    create(rig, "alone")
    rig.advance(hours=1)
    assert holds(rig) == {"bad > joined": "BLOCKED", "joined > mail": "BLOCKED"}
    page = admin.get("/graph")
    assert "bad blocks 2 schedules." in page.text
    assert "bad failing" in page.text
    assert "mail blocked" in page.text
    assert {f"/schedules/{number}" for number in range(1, 6)} <= set(page.links)
    assert "alone" not in page.text
    assert "alone is part of no pipeline" in admin.get("/graph?schedule=6").text

    rig.sql("ALTER SCHEDULED QUERY bad AS SELECT 1")
    ok(rig.api.post(f"runs/{rig.runs('bad')[0].id}/rerun"))
    rig.settle()
    assert holds(rig) == {}
    assert "blocks" not in admin.get("/graph").text


@pytest.mark.slow
def test_a_wait_that_can_end_by_itself_is_no_block(rig, admin):
    create(rig, "feed", "WITH (wait_for_files = ((path = 'in/%H')))")
    create(rig, "patient", "AFTER feed")
    create(rig, "stopped", "DISABLED")
    create(rig, "stuck", "AFTER stopped")
    create(rig, "bad", command=FAILS)
    create(rig, "gave_up", "AFTER bad WITH (wait_timeout = '1 minute')")
    create(rig, "dropped", "AFTER bad")
    rig.sql("DROP SCHEDULED QUERY dropped")
    rig.advance(hours=1)
    rig.advance(minutes=5)
    assert rig.states("gave_up") == ["expired"]
    assert holds(rig) == {
        "feed > patient": "WAITING",
        "stopped > stuck": "BLOCKED",
        "bad > gave_up": "BLOCKED",
    }
    assert re.findall(r'id="pipeline-(\d)', admin.get("/graph").html) == ["5", "3", "1"]
    assert re.findall(r'id="box-(\d)', admin.get("/graph?schedule=4").html) == ["3", "4"]


@pytest.mark.slow
def test_a_large_pipeline_is_narrowed_to_one_schedules_line_and_its_blockers(
    rig, admin, monkeypatch
):
    monkeypatch.setattr("querybeat.doors.console.pages.graph._READABLE_WHOLE", 3)
    create(rig, "top")
    create(rig, "mine", "AFTER top")
    create(rig, "sibling", "AFTER top")
    create(rig, "bad", command=FAILS)
    create(rig, "harmless")
    create(rig, "report", "AFTER mine, bad, harmless")
    rig.advance(hours=1)

    def boxes(page):
        return sorted(re.findall(r'<span class="name">(\w+)', page.html))

    page = admin.get("/graph?schedule=+Mine")
    assert boxes(page) == ["bad", "mine", "report", "top"]
    assert "Show the other 2 too" in page.text
    [whole] = [link for link in page.links if "whole" in link]
    assert len(boxes(admin.get(whole))) == 6


@pytest.mark.slow
def test_a_hidden_schedule_shows_no_name_id_or_health_and_joins_nothing(rig):
    create(rig, "first")
    create(rig, "merger", "AFTER first", FAILS)
    create(rig, "last", "AFTER merger")
    ok(rig.api.put("object_policy/add", json={"source_id": "merger", "entry": HIDE}))
    rig.advance(hours=1)
    reader = Visitor(rig, rig.add_user("reader"))
    page = reader.get("/graph")
    assert "Hidden from you last well waiting" in page.text
    assert re.findall(r'id="(?:box|place|arrow)-([-\d]+)', page.html) == ["-3-3", "-3", "3", "3"]
    refused = reader.get("/graph?schedule=2")
    assert refused.status == 403
    assert "merger" not in page.html + refused.html


def corners_of(path):
    return [(int(x), int(y)) for x, y in re.findall(r"(-?\d+),(-?\d+)", path)]


def overlap(one, other):
    """Each is a left, a top, a right and a bottom."""
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def check(drawing, boxes, arrows):
    areas = {box: (x, y, x + BOX_WIDTH, y + BOX_HEIGHT) for box, (x, y) in drawing.corners.items()}
    assert (set(areas), set(drawing.paths)) == (set(boxes), set(arrows))
    assert not any(overlap(*two) for two in combinations(areas.values(), 2))
    for left, top, right, bottom in areas.values():
        assert min(left, top, drawing.width - right, drawing.height - bottom) >= 0
    for (source, target), path in drawing.paths.items():
        points = corners_of(path)
        for (x, y), box in ((points[0], source), (points[-1], target)):
            assert overlap((x - 9, y - 9, x + 9, y + 9), areas[box])
        for (x1, y1), (x2, y2) in pairwise(points):
            stretch = (min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
            assert not any(overlap(stretch, area) for area in areas.values())


@pytest.mark.parametrize("seed", range(12))
def test_no_box_covers_another_or_an_arrow(seed):
    chance = random.Random(seed)
    boxes = tuple(chance.sample(range(100), 3 + 2 * seed))
    arrows = tuple(
        (source, target)
        for place, target in enumerate(boxes)
        for source in chance.sample(boxes[:place], min(place, chance.randint(1, 3)))
    )
    check(draw(tuple(sorted(boxes)), arrows), boxes, arrows)


def test_two_branches_do_not_cross():
    corners = draw((1, 2, 3, 4, 5), ((1, 2), (1, 3), (2, 5), (3, 4))).corners
    assert (corners[2].y, corners[3].y) == (corners[5].y, corners[4].y)


def test_a_long_chain_and_a_wide_fan_both_grow_downward():
    boxes = tuple(range(1100))  # More than Python's limit on recursion.
    assert draw(boxes, tuple(pairwise(boxes))).width < 320
    also_after_the_first = (*pairwise(boxes[:40]), *((0, each) for each in boxes[2:40]))
    assert draw(boxes[:40], also_after_the_first).width < 320
    assert draw(boxes[:300], tuple((0, each) for each in boxes[1:300])).width < 500
