"""The least role that may do each thing, on each door. `{word}` is filled in by a `Scene`."""

from enum import IntEnum

from querybeat.sql.grammar import statements
from tests.support.qubole import hive


class Role(IntEnum):
    ANYONE = 0  # No token.
    MEMBER = 1  # A token, and no role at all.
    USER = 2  # In system-user.
    OWNER = 3  # In system-user, and the owner of what is acted on.
    ADMIN = 4


RANGE = {"from": "2026-12-01", "to": "2026-12-02"}
EVER = {"from": "2000-01-01", "to": "2100-01-01"}
FILES = {"files": [{"sql": "CREATE SCHEDULED QUERY {reference} EVERY DAY AS SELECT 2"}]}
POLICY = {"source_id": "{schedule_id}", "source_type": "scheduler"}
ENTRY = POLICY | {"entry": {"access": "allow", "rights": ["clone"]}}

# Each route with what to send: a body, or for a GET its query.
REST = {
    Role.ANYONE: {
        "GET /healthz": None,
        "GET /api/docs": None,
        "GET /api/openapi.json": None,
        "POST login": None,
        "POST login/token": {"secret": "of no login"},
    },
    Role.MEMBER: {
        # Lists show each caller what they may read.
        "GET actions": None,
        "GET backfills": None,
        "GET clusters": None,
        "GET commands": None,
        "GET definitions": None,
        "DELETE login": None,
        "GET folders": None,
        "POST imports/qubole": {"replies": []},
        "GET notification_channels": None,
        "GET notification_channels/{channel}": None,
        "GET runs": None,
        "POST restore/resume": {},
        "GET scheduler": None,
        "POST scheduler/preview": hive(),
        "GET schedules": None,
        "GET skipped_slots": None,
        "GET statements": None,
        "GET tokens": None,
        "POST tokens": {},
        "GET whoami": None,
    },
    Role.USER: {
        "GET actions/{action_id}": None,
        "GET backfills/{backfill_id}": None,
        "GET clusters/{name}": None,
        "POST clusters/{name}/test": None,
        "POST commands": {"command_type": "HiveCommand", "query": "SELECT 1"},
        "GET groups": None,
        "GET groups/{group}": None,
        "GET groups/{group}/qbol_users": None,
        "GET groups/{group}/roles": None,
        "POST imports/hive": {"cluster": "default"},
        "POST imports/pg_cron": {"cluster": "default"},
        "GET object_policy/policy": POLICY,
        "GET roles": None,
        "GET roles/{role}": None,
        "GET roles/{role}/groups": None,
        "GET runs/{run_id}": None,
        "POST scheduler": hive(),
        "GET scheduler/{reference}": None,
        "GET scheduler/{reference}/actions": None,
        "GET scheduler/{reference}/actions/{sequence_id}": None,
        "POST scheduler/{reference}/duplicate": {},
        "GET scheduler/{reference}/instances": None,
        "GET scheduler/{reference}/instances/{number}": None,
        "GET schedules/{reference}": None,
        "POST sensors/file_sensor": {"files": ["absent"]},
        "POST sql": {"sql": "SELECT 1"},
        "POST sql/script": {"sql": "SELECT 1"},
        "POST sql/stream": {"sql": "SELECT 1"},
        "GET users": None,
        "GET users/{user}": None,
        "GET why/{reference}": None,
    },
    Role.OWNER: {
        "PUT actions/{action_id}/kill": None,
        "POST actions/{action_id}/rerun": None,
        "POST backfills": {"schedule": "{reference}", **RANGE},
        "POST backfills/{backfill_id}/cancel": None,
        "GET commands/{command_id}": None,
        "PUT commands/{command_id}": {"status": "kill"},
        "GET commands/{command_id}/error_logs": None,
        "GET commands/{command_id}/jobs": None,
        "GET commands/{command_id}/logs": None,
        "GET commands/{command_id}/results": None,
        "GET commands/{command_id}/status_with_results": None,
        "POST definitions/apply": FILES,
        "POST definitions/plan": FILES,
        "POST definitions/try": {"schedule": "{reference}"},
        "PUT object_policy/add": ENTRY,
        "PUT object_policy/policy": POLICY | {"policy": []},
        "PUT object_policy/remove": ENTRY,
        "POST reruns": {"run_id": "{run_id}"},
        "POST runs/{run_id}/cancel": None,
        "GET runs/{run_id}/log": None,
        "POST runs/{run_id}/mark_done": {"note": "By hand"},
        "POST runs/{run_id}/rerun": None,
        "GET runs/{run_id}/result": None,
        "PUT scheduler/{reference}": {"status": "suspend"},
        "GET scheduler/{reference}/instances/{number}/logs": None,
        "POST scheduler/{reference}/instances/{number}/rerun": None,
        "GET scheduler/{reference}/instances/{number}/results": None,
        "DELETE schedules/{reference}": None,
        "POST schedules/{reference}/execute": None,
        "POST schedules/{reference}/mark_done": {"note": "By hand", **EVER},
        "POST schedules/{reference}/pause": None,
        "POST schedules/{reference}/rename": {"name": "{fresh}"},
        "POST schedules/{reference}/resume": {},
        "POST sensors/partition_sensor": {
            "table": "{table}",
            "columns": [{"column": "dt", "values": ["a"]}],
        },
        "POST statements/{statement_id}/cancel": None,
        "PUT tokens/{token_id}": {"expires": "1 day"},
        "DELETE tokens/{token_id}": None,
    },
    Role.ADMIN: {
        "GET /metrics": None,
        "POST accounts/disable_qbol_user": {"qbol_user_id": "{user}"},
        "POST accounts/enable_qbol_user": {"qbol_user_id": "{user}"},
        "PUT users/{user}/provider_account": {"subject": "{fresh}"},
        "DELETE users/{user}/provider_account": None,
        "GET audit": None,
        "POST backup": None,
        "POST clusters/{name}/pause": None,
        "POST clusters/{name}/resume": None,
        "POST drain": None,
        "GET drain": None,
        "DELETE drain": None,  # After the POST, so that the shared node takes runs again.
        "PUT folders/clear": {"location": "{folder}"},
        "PUT folders/grant": {"location": "{fresh}", "users": ["user"]},
        "PUT folders/revoke": {"location": "{folder}", "users": ["owner"]},
        "POST groups": {"name": "{fresh}"},
        "PUT groups/{group}": {"name": "{fresh}"},
        "DELETE groups/{group}": None,
        "POST groups/{group}/duplicate": {"name": "{fresh}"},
        "PUT groups/{group}/qbol_users/{users}/add": None,
        "PUT groups/{group}/qbol_users/{users}/remove": None,
        "PUT groups/{group}/roles/{roles}/assign": None,
        "PUT groups/{group}/roles/{roles}/unassign": None,
        "POST notification_channels": {"name": "{fresh}", "url": "{webhook}"},
        "PUT notification_channels/{channel}": {"url": "{webhook}"},
        "DELETE notification_channels/{channel}": None,
        "POST notification_channels/{channel}/test": None,
        "POST roles": {"name": "{fresh}", "policies": []},
        "PUT roles/{role}": {"name": "{fresh}"},
        "DELETE roles/{role}": None,
        "POST roles/{role}/policies": {"policy": {"rights": ["read"]}},
        "DELETE roles/{role}/policies/{position}": None,
        "POST roles/{role}/duplicate": {"name": "{fresh}"},
        "PUT scheduler/{reference}/owner": {"new_owner_email": "{user}"},
        "POST users/invite_new": {"name": "{fresh}"},
    },
}

EDITED = {"name": "{fresh}"}  # With the rest of the form as the admin would find it.
CONSOLE = {
    Role.ANYONE: {
        "GET /sign-in": None,
        "POST /sign-in": {"token": "{token}"},
        "GET /sign-in/provider": None,
        "GET /sign-in/callback": None,
        "POST /sign-out": {},
    },
    Role.MEMBER: {
        "GET /": None,
        "GET /graph": None,
        "GET /load": None,
        "GET /login": None,
        "POST /login": {"code": "{login_code}"},
        "GET /runs": None,
        "GET /schedules": None,
        "GET /schedules/new": None,
        "POST /schedules/from-worksheet": {"sql": "SELECT 1"},
        "GET /statements": None,
        "GET /worksheet/macros": None,
    },
    Role.USER: {
        "GET /backfills/{backfill_id}": None,
        "GET /runs/{run_id}": None,
        "POST /schedules/new": EDITED,
        "GET /schedules/{reference}": None,
        "GET /schedules/{reference}/clone": None,
        "POST /schedules/{reference}/clone": EDITED,
        "GET /schedules/{reference}/slots": RANGE,
        "GET /schedules/{reference}/versions": None,
        "GET /v2/analyze": {"command_id": "{run_id}"},
        "GET /worksheet": None,
        "POST /worksheet": {"sql": "SELECT 1"},
        "POST /worksheet/clear": {},
        "GET /worksheet/names": None,
    },
    Role.OWNER: {
        "POST /backfills/{backfill_id}/cancel": {},
        "GET /rerun": {"schedule": "{reference}"},
        "POST /rerun": {"schedule": "{reference}"},
        "POST /runs/{run_id}/cancel": {},
        "POST /runs/{run_id}/done": {"note": "It is there."},
        "GET /runs/{run_id}/log": None,
        "GET /runs/{run_id}/rerun": None,
        "POST /runs/{run_id}/rerun": {},
        "GET /runs/{run_id}/result.csv": None,
        "GET /runs/{run_id}/result.xlsx": None,
        "POST /schedules": {"id": "{schedule_id}", "action": "pause"},
        "GET /schedules/{reference}/backfill": RANGE,
        "POST /schedules/{reference}/backfill": RANGE,
        "GET /schedules/{reference}/drop": None,
        "POST /schedules/{reference}/drop": {"name": "{reference}"},
        "GET /schedules/{reference}/edit": None,
        "POST /schedules/{reference}/edit": EDITED,
        "GET /schedules/{reference}/execute": None,
        "POST /schedules/{reference}/execute": {},
        "POST /schedules/{reference}/pause": {},
        "GET /schedules/{reference}/resume": None,
        "POST /schedules/{reference}/resume": {},
        "POST /statements/{statement_id}/cancel": {},
        "GET /worksheet/{sheet_id}": None,
        "POST /worksheet/{sheet_id}/cancel": {},
        "GET /worksheet/{sheet_id}/result.{form}": None,
    },
}

ALTER = "ALTER SCHEDULED QUERY {reference}"
CREATE = "CREATE SCHEDULED QUERY {fresh} EVERY DAY"
DAILY = "EVERY DAY AS SELECT 2"
# By the statement's class. None stands for one that is not about schedules.
SQL = [
    (statements.ShowSchedules, Role.MEMBER, "SHOW SCHEDULED QUERIES"),
    (statements.ShowCreate, Role.USER, "SHOW CREATE SCHEDULED QUERY {reference}"),
    (statements.CreateSchedule, Role.USER, "CREATE SCHEDULED QUERY {fresh} " + DAILY),
    (
        statements.CreateSchedule,
        Role.OWNER,
        "CREATE OR REPLACE SCHEDULED QUERY {reference} " + DAILY,
    ),
    (statements.AlterSchedule, Role.OWNER, ALTER + " AS SELECT 2"),
    (statements.AlterSchedule, Role.OWNER, ALTER + " SET (retry = 1)"),
    (statements.CreateSchedule, Role.ADMIN, CREATE + " WITH (dialect = 'duckdb') AS SELECT 2"),
    (statements.CreateSchedule, Role.ADMIN, CREATE + " WITH (cluster = 'other') AS SELECT 2"),
    (statements.AlterSchedule, Role.ADMIN, ALTER + " EXECUTED AS 'admin'"),
    (statements.SetEnabled, Role.OWNER, ALTER + " DISABLE"),
    (statements.ExecuteSchedule, Role.OWNER, ALTER + " EXECUTE"),
    (
        statements.BackfillSchedule,
        Role.OWNER,
        ALTER + " BACKFILL FROM '2027-01-01' TO '2027-01-02'",
    ),
    (statements.ResetWatermark, Role.OWNER, "ALTER SCHEDULED QUERY {load} RESET WATERMARK"),
    (statements.RenameSchedule, Role.OWNER, ALTER + " RENAME TO {fresh}"),
    (statements.DropSchedule, Role.OWNER, "DROP SCHEDULED QUERY {reference}"),
    (None, Role.MEMBER, "SHOW PROCESSLIST"),
    (None, Role.OWNER, "KILL QUERY '{statement_id}'"),
    (statements.ShowFolders, Role.MEMBER, "SHOW FOLDERS"),
    (statements.ChangeFolderGrants, Role.ADMIN, "GRANT READ ON FOLDER '{folder}' TO USER user"),
    (statements.ChangeFolderGrants, Role.ADMIN, "REVOKE ALL ON FOLDER '{folder}' FROM USER owner"),
    (None, Role.USER, "SELECT 1"),
    (None, Role.OWNER, "SELECT * FROM {table}"),
]

# Each call of HiveServer2. No role stands in for the owner of a handle, as the access tests in
# tests/hiveserver show for every one of these.
HIVE_CALLS = {
    Role.MEMBER: {"OpenSession"},
    Role.OWNER: {
        *("CloseSession", "ExecuteStatement", "GetInfo", "SetClientInfo"),
        *("CancelOperation", "CloseOperation", "GetOperationStatus", "GetQueryId"),
        *("FetchResults", "GetLog", "GetResultSetMetadata"),
        *("GetCatalogs", "GetSchemas", "GetTables", "GetColumns", "GetFunctions"),
        *("GetCrossReference", "GetPrimaryKeys", "GetTableTypes", "GetTypeInfo"),
    },
}
