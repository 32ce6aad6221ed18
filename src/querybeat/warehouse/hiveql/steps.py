"""SQL that works out a value in named steps, each of them once."""

from querybeat.warehouse.hiveql.types import Type
from querybeat.warehouse.hiveql.values import Value

Step = dict[str, str]  # SQL by the name under which later steps know its value.


def stepwise(steps: list[Step], outcome: str, result: Type) -> Value:
    """A user's expression belongs in the first step: the others cannot hold a subquery."""
    for step in reversed(steps):
        outcome = f"invoke(lambda {', '.join(step)}: {outcome}, {', '.join(step.values())})"
    return Value(outcome, result)
