"""Checks a job against this node's clusters, roots and channels, without running it."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from querybeat.access import Principal
from querybeat.engines.execution import Execution
from querybeat.engines.process import check_process
from querybeat.engines.protocol import (
    MayLackUse,
    MissingTable,
    Session,
    SessionOptions,
    StatementFailed,
    UnknownOutcome,
    Unreachable,
)
from querybeat.engines.stopping import MayNotStop, cannot_stop
from querybeat.engines.zones import HasSessionZone
from querybeat.errors import Denied, Invalid, QuerybeatError, suggest
from querybeat.inputs.guard import Guard
from querybeat.inputs.resolve import AwaitedFile, awaited
from querybeat.loads.load import Load
from querybeat.metastore import channels, clusters
from querybeat.model import rendering
from querybeat.model.cluster import ClusterState
from querybeat.model.command import LOAD_FIELDS, Step
from querybeat.model.definition import Definition, Job
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.scheduler.runs import load_steps, system_tables
from querybeat.service.caller import Caller
from querybeat.service.schedules import bare_times, load_rehearsal
from querybeat.service.schedules.script_files import ScriptFiles


class Rehearsal:
    """Each check raises for what can never work, and adds to `notices` what may only be a slip."""

    def __init__(
        self,
        caller: Caller,
        job: Job,
        owner: Principal,
        slot: Slot,
        stored: Schedule | None = None,
        scripts: ScriptFiles | None = None,
    ) -> None:
        self._scripts = scripts or ScriptFiles(caller.node.scripts)
        self._stored = stored
        self._caller = caller
        self._node = caller.node
        self._job = job
        self._owner = owner
        self._slot = slot
        self._values: dict[str, str] | None = None
        self.notices: list[str] = []
        self.doubt: str | None = None  # The notice that says why the first step did not pass.

    def check_references(self) -> None:
        """Clusters, channels, macros and locations."""
        job = self._job
        self._check_clusters()
        self._check_channels()
        for step in self._steps():
            settings = self._node.config.clusters.get(step.cluster or job.cluster)
            if step.is_process and settings:
                check_process(step, settings)
            if step.script_location:
                with _about("script_location"):
                    self._node.scripts.resolve(step.script_location)
        if isinstance(job, Definition) and (job.wait_for_files or job.wait_for_tables):
            for item in awaited(job, self._slot, self._macro_values()):
                if isinstance(item, AwaitedFile):
                    with _about("wait_for_files"):
                        self._node.data.resolve(item.location)
        for number in self._loads_here():
            self.load(number).check_form()
        self._note_undeclared()

    def load(self, number: int) -> Load:
        stored = self._stored
        return load_steps.load_of(
            self._node.context,
            self._job,
            number,
            self._steps()[number],
            self._owner.identity,
            schedule_uuid=stored.uuid if stored else None,
            schedule_name=stored.name if stored else None,
        )

    def _loads_here(self) -> list[int]:
        job, here = self._job, self._node.engines.keys()
        return [
            number
            for number, step in enumerate(job.steps)
            if step.is_load and {job.source_of(number), job.cluster_of(number)} <= here
        ]

    def check_statement(self, *, strict: bool) -> None:
        """Only the first step, since a later one may need what an earlier one makes."""
        self._note_unstoppable()
        self._note_unused_database()
        self._note_closed_inputs()
        step, cluster = self._steps()[0], self._job.cluster_of(0)
        is_plain_sql = not (step.is_process or step.is_load or step.script_location)
        if is_plain_sql and cluster in self._node.engines:
            with self._judging(self._job.steps[0], strict=strict):
                self._ask_engine(step, cluster)
        for number in self._loads_here():
            self._check_load(number, strict=strict and number == 0)

    def _check_load(self, number: int, *, strict: bool) -> None:
        load, written = self.load(number), self._job.steps[number]
        said: list[str] = []
        with self._judging(written, strict=strict) if number == 0 else suppress(QuerybeatError):
            for cluster in (load.source.cluster, load.target.cluster):
                require_awake(self._caller, cluster)
            if written.script_location:
                text = rendering.substitute(self._script_of(written), self._macro_values())
                load = replace(load, step=replace(load.step, text=text))
            said = load_rehearsal.rehearse(load)
        self.notices += said or load_rehearsal.unrehearsed(load)

    @contextmanager
    def _judging(self, written: Step, *, strict: bool) -> Iterator[None]:
        try:
            yield
        except (Unreachable, UnknownOutcome) as error:
            self._note_doubt(f"The command was not checked. {error}")
        except (StatementFailed, Denied) as error:
            may_come = isinstance(error, MissingTable) and self._table_may_come(written, error)
            if strict and not may_come:
                if isinstance(error, Invalid) and error.field not in LOAD_FIELDS:
                    error.field = "command"
                raise
            self._note_doubt(f"The command would fail if it ran now: {error}")

    def _note_doubt(self, notice: str) -> None:
        self.doubt = notice
        self.notices.append(notice)

    def _ask_engine(self, step: Step, cluster: str) -> None:
        if query := system_tables.query_of(self._node.context, step, cluster):
            system_tables.answer(self._node.context, self._owner, query, Execution(max_rows=0))
            return
        with closing(self._connect(step, cluster)) as session:
            session.check(step.text)

    def _connect(self, step: Step, cluster: str) -> Session:
        require_awake(self._caller, cluster)
        options = SessionOptions(
            identity=self._owner.identity,
            database=self._job.database_on(cluster),
            dialect=step.dialect,
        )
        return self._node.engines[cluster].connect(options)

    def check_zones(self) -> None:
        """What keeps it from asking is for `check_statement` or the run to report."""
        job, now = self._job, self._caller.now()
        found: list[str] = []
        for step, cluster in self._all_sql():
            if step.is_process or not (step.script_location or "$" in step.text):
                continue
            engine = self._node.engines.get(cluster)
            if not (isinstance(engine, HasSessionZone) and engine.zone_sql):
                continue
            with suppress(QuerybeatError):
                if names := bare_times.names_in(self._script_of(step), job):
                    self._owner.require_job(job)
                    with closing(self._connect(step, cluster)) as session:
                        sql = engine.zone_sql
                        found += bare_times.notices(names, job, cluster, session, sql, now)
        self.notices += dict.fromkeys(found)

    def _all_sql(self) -> Iterator[tuple[Step, str]]:
        """The steps, and `run_if` and the checks as if they were steps, each with its cluster."""
        job = self._job
        yield from ((step, job.source_of(number)) for number, step in enumerate(job.steps))
        if isinstance(job, Definition):
            yield Step(text=job.run_if or ""), job.source_of(0)
            for check in (*job.checks, *job.warn_checks):
                yield Step(text=check.query), job.cluster_of(-1)

    def _script_of(self, step: Step) -> str:
        if step.script_location is None:
            return step.text
        return self._scripts.text(step.script_location, self._macro_values())

    def _table_may_come(self, written: Step, error: MissingTable) -> bool:
        """A macro forms its name, or the schedule waits for whoever makes it."""
        job = self._job
        if isinstance(job, Definition) and (job.after or job.wait_for_tables):
            return True
        return rendering.macro_forms_a_name(written.text, self._macro_values())

    def _macro_values(self) -> dict[str, str]:
        if self._values is None:
            self._values = rendering.macro_values(self._job, self._slot, 0, self._caller.now())
        return self._values

    def _steps(self) -> list[Step]:
        if not rendering.uses_macros(self._job):
            return list(self._job.steps)
        return [rendering.render_step(step, self._macro_values()) for step in self._job.steps]

    def _check_clusters(self) -> None:
        elsewhere = sorted(self._job.clusters - self._node.engines.keys())
        if not elsewhere:
            return
        with self._caller.store.read() as tx:
            known = clusters.all_in(tx, self._caller.namespace)
        for name in elsewhere:
            if name not in known:
                raise Invalid(
                    f"There is no cluster '{name[:100]}'. {suggest(name[:100], known)} "
                    "Clusters are set in querybeat.toml.",
                    field="cluster",
                )
            self.notices.append(f"Cluster '{name}' is not on this node, so nothing was checked.")

    def _check_channels(self) -> None:
        if not self._job.notification.channels:
            return
        with self._caller.store.read() as tx:
            for name in self._job.notification.channels:
                if channels.by_name(tx, name) is None:
                    hint = suggest(name[:100], [channel.name for channel in channels.all(tx)])
                    raise Invalid(
                        f"There is no channel '{name[:100]}'. {hint} "
                        "`querybeat channel add` makes one.",
                        field="notify",
                    )

    def _note_unstoppable(self) -> None:
        job = self._job
        for name in sorted({s.cluster or job.cluster for s in job.steps if not s.is_process}):
            engine = self._node.engines.get(name)
            with suppress(Unreachable):
                if isinstance(engine, MayNotStop):
                    require_awake(self._caller, name)
                    if not engine.can_stop():
                        self.notices.append(cannot_stop(name))

    def _note_unused_database(self) -> None:
        job = self._job
        engine = self._node.engines.get(job.cluster)
        if job.database and isinstance(engine, MayLackUse) and not engine.has_use:
            self.notices.append(
                f"Cluster '{job.cluster}' has no USE, so database = '{job.database}' counts only "
                "for wait_for_tables. In the SQL, write the schema before each table's name."
            )

    def _note_closed_inputs(self) -> None:
        job, node = self._job, self._node
        if not (isinstance(job, Definition) and job.wait_for_files):
            return
        guard = Guard(self._owner.identity, node.data, node.engines.values())
        try:
            for item in awaited(job, self._slot, self._macro_values()):
                if isinstance(item, AwaitedFile):
                    guard.require(item.location)
        except Denied as error:
            self.notices.append(f"Its runs would wait in vain for an input: {error}")

    def _note_undeclared(self) -> None:
        for step in self._job.steps:
            if "$" in step.text:
                self.notices += about_undeclared(step.text, self._macro_values())


def about_undeclared(text: str, values: Mapping[str, str]) -> Iterator[str]:
    for name in rendering.undeclared(text, values)[:10]:
        yield f"${name}$ is no declared macro, so it stays as it is."


def require_awake(caller: Caller, cluster: str) -> None:
    """A rehearsal wakes no cluster."""
    if caller.node.config.clusters[cluster].resume:
        with caller.store.read() as tx:
            state = clusters.all_in(tx, caller.namespace)[cluster].state
        if state is not ClusterState.UP:
            raise Unreachable(f"Cluster '{cluster}' is {state}.")


@contextmanager
def _about(field: str) -> Iterator[None]:
    """A location outside the roots is a bad value here, whoever gives it."""
    try:
        yield
    except (Denied, Invalid) as error:
        raise Invalid(f"{field}: {error}", field=field) from None
