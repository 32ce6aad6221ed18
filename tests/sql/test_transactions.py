"""BEGIN ... COMMIT on the embedded cluster, through the doors."""

import pytest

from querybeat.errors import Invalid


@pytest.fixture
def rig(rig):
    rig.sql("CREATE TABLE t (n INT)")
    return rig


def test_a_script_commits_or_rolls_back_each_transaction_whole(rig):
    script = """BEGIN; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); COMMIT;
        START TRANSACTION; DELETE FROM t WHERE n = 1; SET hivevar:x = 5; SELECT n FROM t; ROLLBACK;
        SELECT sum(n) FROM t"""
    reply = rig.api.post("sql/script", json={"sql": script}).json()
    assert [result["rows"] for result in reply["results"] if result["rows"]] == [[[2]], [[3]]]
    assert reply["settings"] == ["SET hivevar:x = 5"]


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("INSERT INTO u VALUES (1); COMMIT", "^The statement at line 3: Table not found"),
        ("  DROP TABEL t; COMMIT", "^Syntax error at line 3, column 8"),
        ("", "Add COMMIT, and send all of it at once"),
        ("SELECT 1; SELECT 2; COMMIT", "Put the query last"),
        ("DROP SCHEDULED QUERY q; COMMIT", "cannot be part of a transaction"),
    ],
)
def test_a_faulty_transaction_leaves_nothing(rig, rest, complaint):
    with pytest.raises(Invalid, match=complaint):
        rig.sql(f"BEGIN;\nINSERT INTO t VALUES (1);\n{rest}")
    assert rig.rows("SELECT * FROM t") == []
