"""A run's `rows`, against what the script is known to write."""

import pytest

SCRIPTS = {
    "INSERT INTO t VALUES (1), (2), (3); UPDATE t SET n = 0 WHERE n < 3; SELECT n FROM t": 5,
    "DELETE FROM t WHERE n = 42": 0,
    "SELECT n FROM t": None,
    "INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2), (3); ROLLBACK": 1,
    "STEPS ((text = 'INSERT INTO t VALUES (1)'), (text = 'INSERT INTO t VALUES (2), (3)'))": 3,
}


def written(target, scripts):
    counts = {}
    for number, script in enumerate(scripts):
        target.create(script, "retry = 0", name=f"q{number}")
        counts[script] = target.next_run(f"q{number}").rows_written
        target.sql(f"DROP SCHEDULED QUERY q{number}")
    return counts


def test_rows_that_committed_are_counted(any_target):
    assert written(any_target, SCRIPTS) == SCRIPTS


@pytest.mark.services
def test_on_postgresql(make_target):
    scripts = {
        "INSERT INTO t SELECT generate_series(1, 250) RETURNING n": 250,
        "CREATE TABLE made AS SELECT n FROM t WHERE n <= 7": 7,
        "BEGIN; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT": None,
    }
    assert written(make_target("postgres"), scripts) == scripts
