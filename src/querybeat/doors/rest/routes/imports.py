"""Other schedulers' jobs, as the SQL that plan and apply read. Nothing is stored."""

from fastapi import APIRouter
from pydantic import Field

from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.qubole.importing import import_qubole
from querybeat.doors.rest.shapes import Json
from querybeat.importing.entry import Import
from querybeat.importing.writing import as_json
from querybeat.service.caller import Caller
from querybeat.service.importing.hive import import_hive
from querybeat.service.importing.pg_cron import import_pg_cron
from querybeat.service.importing.vetting import names_in_use

router = APIRouter(tags=["schedules as code"])


class Naming(Body):
    prefix: str = Field("", max_length=100, description="Put before each name.")


class FromQubole(Naming):
    replies: list[Json] = Field(description="Pages of Qubole's list, or single schedules.")


class FromCluster(Naming):
    cluster: str
    time_zone: str | None = Field(None, description="Default: as the cluster tells it.")


class FromHive(FromCluster):
    namespace: str | None = Field(None, description="Default: that of the cluster's server.")


@router.post("/imports/qubole")
def qubole(caller: Me, body: FromQubole) -> Json:
    """Translates the schedules in Qubole's replies."""
    return _reply(caller, import_qubole(caller, body.replies, body.prefix), body)


@router.post("/imports/pg_cron")
def pg_cron(caller: Me, body: FromCluster) -> Json:
    """Translates the jobs in a PostgreSQL cluster's `cron.job`."""
    return _reply(caller, import_pg_cron(caller, body.cluster, body.time_zone, body.prefix), body)


@router.post("/imports/hive")
def hive(caller: Me, body: FromHive) -> Json:
    """Translates a Hive cluster's scheduled queries."""
    imported = import_hive(caller, body.cluster, body.time_zone, body.namespace, body.prefix)
    return _reply(caller, imported, body)


def _reply(caller: Caller, imported: Import, body: Body) -> Json:
    # Not in the SQL, which would then differ between one import and the next.
    in_use = [
        f"'{name}' exists here. Applying this replaces and disables it; --prefix avoids that."
        for name in names_in_use(caller, imported)
    ]
    return as_json(imported, warnings=[*in_use, *body.warnings()])
