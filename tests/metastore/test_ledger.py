"""The stored ledger against a plain map from slot to outcome."""

import random
from datetime import timedelta
from itertools import pairwise

from querybeat.metastore import spans
from querybeat.model.ledger import SlotState, Span, span_holding
from tests.support.rig import at


def hour(number):
    return at("2027-01-01") + timedelta(hours=number)


def test_spans_agree_with_a_map_and_stay_joined(any_rig):
    chance = random.Random(7)
    expected = {}
    with any_rig.node.store.write() as tx:
        for _ in range(150):
            batch = []
            for _ in range(chance.randint(1, 4)):
                after = chance.randrange(60)
                last = after + chance.choice([1, 1, 1, 2, 7])
                outcome = chance.choice(
                    [SlotState.SUCCEEDED, SlotState.SUCCEEDED, SlotState.FAILED]
                )
                batch.append((1, Span(hour(after), hour(last), outcome)))
                expected |= dict.fromkeys(range(after + 1, last + 1), outcome)
            spans.record(tx, batch)

            stored = spans.between(tx, 1, hour(0), hour(70))
            held = {slot: span_holding(stored, hour(slot)) for slot in range(70)}
            assert {slot: span.outcome for slot, span in held.items() if span} == expected
            for first, second in pairwise(stored):
                assert first.last < second.after or (
                    first.last == second.after and first.outcome != second.outcome
                )
