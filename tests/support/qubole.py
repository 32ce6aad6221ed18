"""Qubole's REST API, as plain requests."""

DAY = {"day": "Qubole_nominal_time.format('YYYY-MM-DD')"}


def hive(query="SELECT 1", **fields):
    """An hourly schedule's body."""
    body = {"command_type": "HiveCommand", "command": {"query": query}}
    return body | {"frequency": 1, "time_unit": "hours"} | fields


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response, status=422):
    """The message, from Qubole's shape of an error."""
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert error["error_code"] == status
    return error["error_message"]


def create(node, body):
    return ok(node.api.post("scheduler", json=body))


def actions(node, schedule):
    """The newest hundred, oldest first."""
    path = f"scheduler/{schedule['id']}/actions"
    return ok(node.api.get(path, params={"per_page": 100}))["actions"][::-1]


def statuses(node, schedule):
    return [action["status"] for action in actions(node, schedule)]


def results(node, command, **options):
    return ok(node.api.get(f"commands/{command['id']}/results", params=options))["results"]


def run(rig, command_type="HiveCommand", **fields):
    """A one-off command, once it has ended."""
    submitted = ok(rig.api.post("commands", json={"command_type": command_type, **fields}))
    rig.settle()
    return ok(rig.api.get(f"commands/{submitted['id']}"))
