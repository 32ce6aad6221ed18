"""Imports the jobs of a PostgreSQL cluster's pg_cron."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from querybeat.engines import urls
from querybeat.errors import Invalid
from querybeat.importing.entry import Entry, Import
from querybeat.importing.pg_cron import PgCronJob
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.importing import vetting
from querybeat.service.importing.reading import Source, source_on
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting
from querybeat.timing.wallclock import spans
from querybeat.timing.zones import load_zone

# The view of settings leaves out those that this account may not see.
_SERVER = """
SELECT default_version, installed_version IS NOT NULL, session_user, current_database(),
  current_setting('port')::int,
  (SELECT setting FROM pg_settings WHERE name = 'cron.host'),
  (SELECT setting FROM pg_settings WHERE name = 'cron.timezone')
FROM pg_available_extensions WHERE name = 'pg_cron'
"""
# Old versions have no column for the name.
_JOBS = """
SELECT jobid, to_jsonb(job) ->> 'jobname', schedule, command, nodename, nodeport, database,
  username, active
FROM cron.job ORDER BY jobid
"""
_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")
_VERSIONS_IN_GMT = ("1.0", "1.1", "1.2", "1.3", "1.4")


@dataclass(frozen=True, slots=True)
class _Server:
    version: str
    is_installed: bool
    login: str
    database: str
    port: int
    own_host: str | None
    time_zone: str | None

    def runs_here(self, job: PgCronJob) -> bool:
        is_local = job.host in (*_LOCAL_HOSTS, self.own_host) or job.host.startswith("/")
        return is_local and job.port == self.port


@audited("schedule.import")
def import_pg_cron(caller: Caller, cluster: str, time_zone: str | None, prefix: str) -> Import:
    imported = Import(f"pg_cron on cluster '{cluster}'")
    with source_on(caller, cluster) as source:
        server = _server(source)
        jobs = [PgCronJob(*row) for row in source.rows(_JOBS)]
        [(sees_only_its_own,)] = source.rows("SELECT row_security_active('cron.job')")
    if sees_only_its_own:
        imported.notes.append(
            f"pg_cron shows '{server.login}' only its own jobs. For everyone's, use a cluster "
            "whose account is a superuser."
        )
    zone = load_zone(time_zone or _time_zone(server)).key
    if _changes_clocks(zone, caller.now()):
        imported.notes.append(
            f"When the clocks of {zone} change, pg_cron misses a fixed time that is skipped, and "
            "runs a repeated one twice. Here each runs once."
        )
    for job in jobs:
        entry = job.entry()
        imported.entries.append(entry)
        with entry.left_out_if_refused():
            target, login = _cluster_for(caller, cluster, server, job)
            entry.define(job.definition(target, zone))
            vetting.give_owner(caller, entry, job.user, target, login)
            _note_transaction(caller, entry, job, target)
    return vetting.vet(caller, imported, prefix)


def _server(source: Source) -> _Server:
    if source.caller.node.context.engine(source.cluster).quoting is not Quoting.POSTGRES:
        raise Invalid(f"Cluster '{source.cluster}' is not PostgreSQL.", field="cluster")
    servers = [_Server(*row) for row in source.rows(_SERVER)]
    if not (servers and servers[0].is_installed):
        raise Invalid(
            f"The database of cluster '{source.cluster}' has no pg_cron. Name a cluster for the "
            "database in the server's cron.database_name.",
            field="cluster",
        )
    return servers[0]


def _time_zone(server: _Server) -> str:
    if server.time_zone:
        return "UTC" if server.time_zone.upper() == "GMT" else server.time_zone
    if server.version.partition("-")[0] in _VERSIONS_IN_GMT:
        return "UTC"
    raise Invalid(
        f"'{server.login}' may not read cron.timezone. Grant it pg_read_all_settings, or give "
        "--time-zone. pg_cron's default is GMT.",
        field="time_zone",
    )


def _changes_clocks(zone: str, now: datetime) -> bool:
    first, last = (int(time.timestamp()) for time in (now, now + timedelta(days=366)))
    return len({span.offset for span in spans(first, last, load_zone(zone))}) > 1


def _cluster_for(
    caller: Caller, cluster: str, server: _Server, job: PgCronJob
) -> tuple[str, str | None]:
    """A cluster for the job's database, with its account. One with the job's own goes first."""
    if not server.runs_here(job):
        raise Invalid(f"It runs on another server, {job.host}:{job.port}. Write it by hand.")
    logins: dict[str, str | None] = {}
    if job.database == server.database:
        logins[cluster] = server.login
    clusters = caller.node.config.clusters
    own = urls.parse(clusters[cluster].url)
    for name in sorted(clusters):
        if name != cluster and caller.node.context.engine(name).quoting is Quoting.POSTGRES:
            url = urls.parse(clusters[name].url)
            is_beside = (url.host, url.port, url.query) == (own.host, own.port, own.query)
            if is_beside and url.database == job.database:
                logins[name] = url.username
    if not logins:
        raise Invalid(
            f"It runs in the database '{job.database}', which no cluster names. Add one like "
            f"'{cluster}' for it to querybeat.toml, and import again."
        )
    return min(logins.items(), key=lambda pair: pair[1] != job.user)


def _note_transaction(caller: Caller, entry: Entry, job: PgCronJob, cluster: str) -> None:
    is_script = len(splitter.split(job.command, Quoting.POSTGRES)) > 1
    if is_script and not caller.node.config.clusters[cluster].exactly_once:
        entry.notes.append(
            "pg_cron ran its statements in one transaction. Here each commits by itself, unless "
            "they stand between BEGIN and COMMIT or the cluster has exactly_once."
        )
