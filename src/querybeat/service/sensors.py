"""Asking now whether files or partitions are there, with no schedule."""

import itertools
import math
from collections.abc import Sequence

from querybeat import limits
from querybeat.access import Right
from querybeat.errors import Invalid, suggest
from querybeat.inputs.guard import Guard
from querybeat.inputs.probes import Prober
from querybeat.inputs.resolve import Awaited, AwaitedFile, AwaitedPartition
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.inputs import InputReport, PartitionColumn
from querybeat.service.audit import audited
from querybeat.service.caller import Caller


@audited("sensor.check")
def files(caller: Caller, locations: Sequence[str]) -> InputReport:
    """Raises Invalid when it cannot tell, which is not the same as missing."""
    caller.principal.require(Right.SUBMIT_COMMAND)
    limits.check(len(locations), limits.INPUT_INSTANCES, "files", field="files")
    items = [AwaitedFile(location.strip()) for location in locations]
    guard = Guard(caller.principal.identity, caller.node.data, caller.node.engines.values())
    for item in items:
        guard.require(item.location)
    return _look(caller, items, DEFAULT_CLUSTER, field="files")


@audited("sensor.check")
def partitions(
    caller: Caller, cluster: str, schema: str, table: str, columns: Sequence[PartitionColumn]
) -> InputReport:
    """Every combination of the columns' values. As in a schedule's input, "" matches any."""
    caller.principal.require(Right.SUBMIT_COMMAND)
    caller.principal.require_cluster(cluster)
    if cluster not in caller.node.engines:
        hint = suggest(cluster[:100], caller.node.engines)
        raise Invalid(f"This node has no cluster '{cluster[:100]}'. {hint}", field="cluster")
    limits.check(len(columns), limits.INPUTS, "columns", field="columns")
    choices = [[(column.name, value) for value in column.values or ("",)] for column in columns]
    combinations = math.prod(map(len, choices))
    limits.check(combinations, limits.INPUT_INSTANCES, "partitions", field="columns")
    items = [
        AwaitedPartition(schema, table, tuple((name, value) for name, value in spec if value))
        for spec in itertools.product(*choices)
    ]
    return _look(caller, items, cluster, field="table")


def _look(caller: Caller, items: Sequence[Awaited], cluster: str, *, field: str) -> InputReport:
    prober, identity = (
        Prober(caller.node.data, caller.node.context.engine),
        caller.principal.identity,
    )
    prober.expect(items, cluster=cluster, user=identity.user)
    report = prober.look(items, cluster=cluster, identity=identity)
    if report.errors:
        raise Invalid(f"Could not check {report.errors[0][: limits.ERROR_CHARS]}", field=field)
    return report
