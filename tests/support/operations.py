"""Schedules that record what they did, and fail on request."""

TABLES = "CREATE TABLE done (name STRING, since STRING, until STRING); CREATE TABLE bad (at STRING)"


def recording(name):
    """A statement that fails for the nominal times in the table `bad`."""
    return f"""INSERT INTO done SELECT '{name}', '$window_start_utc$', '$window_end_utc$'
        FROM (SELECT count(*) AS n FROM bad WHERE `at` = '{name} $nominal_time_utc$') found
        WHERE assert_true(n = 0) IS NULL"""


def create(rig, name, clauses):
    rig.sql(f"CREATE SCHEDULED QUERY {name} {clauses} AS {recording(name)}")


def spoil(rig, *slots):
    """Only these fail from now on. Each is a name and a time."""
    rig.sql("TRUNCATE TABLE bad")
    for slot in slots:
        rig.sql(f"INSERT INTO bad VALUES ('{slot}')")


def post(rig, route, **body):
    body = {key.rstrip("_"): value for key, value in body.items()}
    answer = rig.api.post(route, json=body)
    assert answer.is_success, answer.text
    return answer.json()


def why(rig, name):
    """The findings by their code, with `blocks` beside them."""
    answer = rig.api.get(f"why/{name}").json()
    return {found["code"]: found for found in answer["findings"]} | {"blocks": answer["blocks"]}
