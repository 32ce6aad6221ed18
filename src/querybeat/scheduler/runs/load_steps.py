"""A run's load steps: what each needs of this node, and the record of what it read."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    Busy,
    SessionOptions,
    UnknownOutcome,
    Unreachable,
)
from querybeat.errors import Unavailable
from querybeat.loads import transfer
from querybeat.loads.load import End, Load, WatermarkOwner
from querybeat.metastore import clusters, leases, schedules
from querybeat.model import load_rules
from querybeat.model.command import Step
from querybeat.model.definition import Definition, Job
from querybeat.model.identity import Identity
from querybeat.model.report import LoadReport, RunReport
from querybeat.model.result import Result
from querybeat.model.run import Run
from querybeat.scheduler.clusters.keeper import OpenStatements
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs.claim import Claim


def load_of(
    context: NodeContext,
    job: Job,
    number: int,
    rendered: Step,
    identity: Identity,
    *,
    schedule_uuid: str | None,
    schedule_name: str | None,
) -> Load:
    def end(cluster: str) -> End:
        database = job.database_on(cluster)
        options = SessionOptions(identity=identity, database=database, dialect=rendered.dialect)
        return End(cluster, context.engine(cluster), options)

    def names_by_uuid(uuids: Collection[str]) -> dict[str, str]:
        with context.store.read() as tx:
            return schedules.names_by_uuid(tx, uuids)

    owner = None
    if rendered.watermark and isinstance(job, Definition):
        owner = WatermarkOwner(
            schedule_uuid=schedule_uuid or "",
            schedule_name=schedule_name or "",
            load_name=load_rules.watermark_name(job, number),
            time_zone=job.time_zone,
            patience=job.wait_timeout,
            keeps_its_table=rendered.into == job.steps[number].into,
            names_by_uuid=names_by_uuid,
        )
    return Load(
        number=number,
        step=rendered,
        source=end(job.source_of(number)),
        target=end(job.cluster_of(number)),
        spool_folder=context.config.spool_folder,
        max_spool_mb=context.config.max_spool_mb,
        owner=owner,
    )


def perform(claim: Claim, run: Run, identity: Identity) -> Result:
    context = claim.context

    def keep(report: LoadReport) -> None:
        run.report = (run.report or RunReport()).with_load(report)
        claim.write(lambda tx: leases.save_step(tx, run))

    if _is_in_target(claim, run):
        forget(run)
        return ALREADY_COMMITTED
    with _source_at_hand(context, run):
        load = load_of(
            context,
            run.job,
            run.step,
            run.steps[run.step],
            identity,
            schedule_uuid=run.schedule_uuid,
            schedule_name=run.schedule_name,
        )
        context.loaded_into.add(run.cluster)
        try:
            result = transfer.perform(load, claim.execution, context.store.now, keep)
        except UnknownOutcome:
            raise  # It may have committed, as reported.
        except Exception:
            forget(run)
            raise
    if ALREADY_COMMITTED.notices[0] in result.notices:
        forget(run)
    return result


def _is_in_target(claim: Claim, run: Run) -> bool:
    """A restore can forget a run that committed. Its marker must not vouch for a new report."""
    markers, marker = claim.context.markers_of_step(run), claim.execution.marker
    with suppress(Unreachable):  # The load meets the same trouble, and tells it better.
        return bool(markers and marker and markers.has_marker(marker))
    return False


def forget(run: Run) -> None:
    """What the current step read was not written."""
    run.report = run.report and run.report.without_load(run.step)


@contextmanager
def _source_at_hand(context: NodeContext, run: Run) -> Iterator[None]:
    """Wakes the source and keeps it awake. Without it the run goes back to the queue, for free."""
    source = run.job.source_of(run.step)
    with ExitStack() as visit:
        if source != run.cluster:
            _require_ready(context, source)
            try:
                visit.enter_context(OpenStatements(context, source).one())
            except Unavailable as error:
                raise Busy(str(error)) from None
        yield


def _require_ready(context: NodeContext, source: str) -> None:
    if source not in context.engines:
        raise Busy(
            f"Node {context.node} lacks the source, cluster '{source}'. A load needs a node with "
            "both of its clusters in querybeat.toml."
        )
    with context.store.read() as tx:
        if clusters.get(tx, context.namespace, source).paused:
            raise Busy(f"The source, cluster '{source}', is paused.")
