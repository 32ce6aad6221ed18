"""A short fault search, and proof that the search repeats itself and can find a fault."""

import pytest

from tests.simulation import search
from tests.simulation.bench import Bench
from tests.simulation.history import generate


@pytest.fixture(scope="module")
def bench():
    with Bench() as bench:
        yield bench


def test_a_seed_gives_the_same_history_whatever_came_before(bench):
    first, other, again = (search.play(bench, generate(seed)) for seed in (3, 4, 3))
    assert first.record.faults
    assert again.record == first.record != other.record
