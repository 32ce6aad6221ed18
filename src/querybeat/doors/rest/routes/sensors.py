"""Qubole's sensors. `status` is a JSON boolean, since Airflow takes the text "false" for true."""

from fastapi import APIRouter
from pydantic import Field

from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.qubole.naming import rest_names
from querybeat.doors.rest.qubole.values import OneOrMore, warned
from querybeat.doors.rest.shapes import Json
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.model.inputs import PartitionColumn
from querybeat.service import sensors

router = APIRouter(tags=["sensors"])


class Files(Body):
    files: list[str] = Field(min_length=1, description="Files or folders within data_roots.")


class ColumnValues(Body):
    column: str
    values: OneOrMore


class Partitions(Body):
    database: str = Field("default", alias="schema")
    table: str
    columns: list[ColumnValues] = Field(min_length=1)
    label: str = Field(DEFAULT_CLUSTER, description="The cluster.")


@router.post("/sensors/file_sensor")
def file_sensor(caller: Me, body: Files) -> Json:
    """`status` is true when all exist. A store that cannot be asked is a 422."""
    return warned({"status": sensors.files(caller, body.files).ready}, body.warnings())


@router.post("/sensors/partition_sensor")
def partition_sensor(caller: Me, body: Partitions) -> Json:
    """`status` is true when every combination of the values exists. An unknown table is a 422."""
    columns = [PartitionColumn(each.column, tuple(each.values)) for each in body.columns]
    with rest_names():
        report = sensors.partitions(caller, body.label, body.database, body.table, columns)
    return warned({"status": report.ready}, body.warnings())
