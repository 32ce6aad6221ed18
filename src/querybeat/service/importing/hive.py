"""Imports the scheduled queries of a Hive cluster."""

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import Invalid
from querybeat.importing.entry import Import
from querybeat.importing.hive import HiveQuery
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.importing import vetting
from querybeat.service.importing.reading import Source, source_on
from querybeat.timing.wallclock import to_datetime
from querybeat.timing.zones import load_zone

# With ORDER BY, Hive would start a job on its cluster.
_QUERIES = """
SELECT scheduled_query_id, schedule_name, enabled, cluster_namespace, schedule, `user`, `query`,
  unix_timestamp(next_execution)
FROM information_schema.scheduled_queries
"""
_DEFAULT_NAMESPACE = "hive"
_ZONE_ADVICE = "If Hive's metastore runs in another zone, give that with --time-zone."


@audited("schedule.import")
def import_hive(
    caller: Caller, cluster: str, time_zone: str | None, namespace: str | None, prefix: str
) -> Import:
    with source_on(caller, cluster) as source:
        found = _queries(source)
        [(login,)] = source.rows("SELECT current_user()")
        zone = load_zone(time_zone or _time_zone(source)).key
        namespace = namespace or _setting(source, "hive.scheduled.queries.namespace")
    namespace = namespace or _DEFAULT_NAMESPACE
    imported = Import(f"Hive on cluster '{cluster}'")
    imported.notes.append(f"Times are read in {zone}. {_ZONE_ADVICE}")
    # Those of the namespace go first, so that no other takes one of their names.
    for query in sorted(found, key=lambda query: (query.namespace != namespace, query.id)):
        entry = query.entry()
        imported.entries.append(entry)
        with entry.left_out_if_refused():
            if query.namespace != namespace:
                raise Invalid(
                    "Other servers run that namespace. Import it from one of them, or give "
                    "--namespace."
                )
            entry.define(query.definition(cluster, zone))
            vetting.give_owner(caller, entry, query.user, cluster, login)
            if query.enabled and (query.next_execution or 0) > caller.now().timestamp():
                theirs = to_datetime(query.next_execution or 0)
                vetting.compare_next_time(entry, theirs, _ZONE_ADVICE)
    return vetting.vet(caller, imported, prefix)


def _queries(source: Source) -> list[HiveQuery]:
    try:
        return [HiveQuery(*row) for row in source.rows(_QUERIES)]
    except StatementFailed as error:
        raise Invalid(
            f"Cannot read information_schema.scheduled_queries on cluster '{source.cluster}'. "
            f"Hive has it once `schematool -dbType hive -initSchema` has run. {error}",
            field="cluster",
        ) from None


def _time_zone(source: Source) -> str:
    """Hive reads a cron in the zone of its metastore's JVM, which clients cannot ask."""
    if zone := _setting(source, "system:user.timezone"):
        return zone
    raise Invalid("Hive does not tell its zone. Give it with --time-zone.", field="time_zone")


def _setting(source: Source, name: str) -> str | None:
    try:
        rows = source.rows(f"SET {name}")
    except StatementFailed:  # It is hidden, or not set.
        return None
    value = str(rows[0][0]).partition("=")[2].strip() if rows else ""
    return value or None
