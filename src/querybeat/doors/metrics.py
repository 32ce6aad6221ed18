"""`GET /metrics`, in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import accumulate
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from querybeat.model.cluster import ClusterState
from querybeat.model.run import FAILURES, UNFINISHED, RunState
from querybeat.model.schedule import ScheduleState
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import metrics
from querybeat.service.diagnosis.metrics import Reading

router = APIRouter(tags=["operations"])

_BEARER = HTTPBearer(auto_error=False)
_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@router.get("/metrics", response_class=Response)
def show_metrics(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)],
    x_auth_token: Annotated[str | None, Header()] = None,
) -> Response:
    """The token may come as X-AUTH-TOKEN or, as Prometheus sends it, as a Bearer token."""
    token = x_auth_token or (bearer.credentials if bearer else None)
    reading = metrics.read(Caller.with_token(request.app.state.node, token, "rest"))
    return Response(generate_latest(_Families(reading)), media_type=_TEXT_FORMAT)


class _Families(Collector):
    """Every series is always there, at 0 if need be, so that an alert's rule never lacks data."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def collect(self) -> Iterator[Metric]:
        yield from self._of_this_node()
        yield from self._of_runs()
        yield from self._of_schedules()
        yield from self._of_each_schedule()
        yield from self._of_capacity()
        yield from self._of_the_outbox()

    def _of_this_node(self) -> Iterator[Metric]:
        meter = self._reading.meter
        bounds = [*(str(float(bound)) for bound in meter.lateness_bounds), "+Inf"]
        yield HistogramMetricFamily(
            "querybeat_lateness_seconds",
            "From a slot's nominal time, or its inputs' arrival, to its start on this node.",
            buckets=list(zip(bounds, accumulate(meter.lateness_counts), strict=True)),
            sum_value=meter.lateness_seconds,
        )
        ended = CounterMetricFamily(
            "querybeat_attempts", "Attempts whose end this node recorded.", labels=["outcome"]
        )
        for state in (RunState.SUCCEEDED, RunState.FAILED, RunState.LOST, RunState.CANCELLED):
            ended.add_metric([state.value], meter.endings[state])
        ended.add_metric(["requeued"], meter.endings[RunState.QUEUED])
        yield ended

    def _of_runs(self) -> Iterator[Metric]:
        reading = self._reading
        clusters = reading.capacity.clusters
        runs = _family("runs", "Runs that have not ended.", "cluster", "state")
        for name in clusters:
            for state in sorted(UNFINISHED):
                runs.add_metric([name, state.value], reading.unfinished[name, state])
        yield runs
        troubled = {state.value: reading.troubled_lately[state] for state in sorted(FAILURES)}
        yield _by("state", "runs_troubled", "Runs that ended badly in the last hour.", troubled)
        ages = {name: self._age(reading.oldest_ready.get(name)) for name in clusters}
        yield _by("cluster", "queue_age_seconds", "The longest wait for a worker now.", ages)

    def _of_schedules(self) -> Iterator[Metric]:
        counts = self._reading.schedules
        states = [state for state in ScheduleState if state is not ScheduleState.DROPPED]
        totals = {state.value: counts[state].total if state in counts else 0 for state in states}
        yield _by("state", "schedules", "Schedules.", totals)
        broken = sum(each.broken for each in counts.values())
        yield _single("schedules_broken", "Schedules that cannot be planned.", broken)
        unreported = max(sum(totals.values()) - len(self._reading.each_schedule), 0)
        yield _single("schedules_unreported", "Those without series of their own.", unreported)
        failing, to_mend = self._reading.failing, self._reading.to_mend
        yield _single("schedules_failing", "Broken, or their latest outcome is bad.", failing)
        yield _single(
            "schedules_to_mend", "With a failed, expired or lost slot, or a gap.", to_mend
        )
        enabled = counts.get(ScheduleState.ENABLED)
        behind = self._age(enabled.oldest_next_slot if enabled else None)
        yield _single("behind_seconds", "The age of the oldest slot that has no run yet.", behind)

    def _of_each_schedule(self) -> Iterator[Metric]:
        labels = ("schedule", "owner")
        succeeded = _family("schedule_last_success_timestamp_seconds", "0 if never.", *labels)
        failing = _family("schedule_failing", "1 if it is broken, or last went wrong.", *labels)
        to_mend = _family("schedule_slots_to_mend", "Failed, expired, lost or in a gap.", *labels)
        enabled = _family("schedule_enabled", "0 while it is paused or disabled.", *labels)
        for each in self._reading.each_schedule:
            names = [each.schedule.name, each.schedule.owner]
            succeeded.add_metric(names, each.last_success.timestamp() if each.last_success else 0)
            failing.add_metric(names, each.health.failing)
            to_mend.add_metric(names, sum(each.health.slots_to_mend.values()))
            enabled.add_metric(names, each.schedule.state is ScheduleState.ENABLED)
        yield from (succeeded, failing, to_mend, enabled)

    def _of_capacity(self) -> Iterator[Metric]:
        capacity = self._reading.capacity
        states = _family("cluster_state", "1 for the state that it is in.", "cluster", "state")
        for name, cluster in capacity.clusters.items():
            for state in ClusterState:
                states.add_metric([name, state.value], int(cluster.state is state))
        yield states
        paused = {name: int(cluster.paused) for name, cluster in capacity.clusters.items()}
        yield _by("cluster", "cluster_paused", "1 while an operator has it paused.", paused)
        yield _single("nodes", "Live nodes that execute runs.", len(capacity.nodes))
        yield _single("workers", "Their workers.", sum(node.workers for node in capacity.nodes))

    def _of_the_outbox(self) -> Iterator[Metric]:
        backlog = self._reading.outbox
        yield _single("outbox_alerts", "Alerts that are due and not sent.", backlog.pending)
        age = backlog.oldest_age.total_seconds()
        yield _single("outbox_age_seconds", "How long the oldest has been due.", age)
        failing = backlog.failing
        yield _single("channels_failing", "Channels whose latest delivery failed.", failing)

    def _age(self, since: datetime | None) -> float:
        return max((self._reading.now - since).total_seconds(), 0) if since else 0


def _family(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"querybeat_{name}", meaning, labels=labels)


def _single(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"querybeat_{name}", meaning, value=value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = _family(name, meaning, label)
    for key, value in values.items():
        family.add_metric([key], value)
    return family
