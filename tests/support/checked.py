"""One story of checks and conditions, for the engines that cannot roll a step back."""

from querybeat.service.runs import runs


def assert_checked_after_the_commit(make_rig, url, table):
    """`table` is empty, and has one column `n`."""
    rig = make_rig(f'[clusters.default]\nurl = "{url}"\n')
    rig.sql(
        f"CREATE SCHEDULED QUERY q EVERY DAY WITH (checks = (low = 'SELECT n FROM {table} "
        f"WHERE n < 0'), run_if = 'SELECT count(*) FROM {table} HAVING count(*) = 0') "
        f"AS INSERT INTO {table} VALUES (1), (-2), (3)"
    )
    for _ in range(2):
        runs.execute(rig.caller(), "q")
        rig.settle()
    failed, idle = rig.runs("q")
    assert failed.error.startswith("Check 'low' found 1 bad row.\nIts work had already committed")
    assert (failed.state, failed.rows_written) == ("failed", 3)
    assert (idle.state, idle.unchanged) == ("succeeded", True)
