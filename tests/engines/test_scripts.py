import pytest

from querybeat.engines import scripts
from querybeat.engines.database.postgres import traits
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import StatementFailed, UnknownOutcome, Unreachable
from querybeat.sql.quoting import Quoting


def statements(script):
    return scripts.statements(script, Quoting.STANDARD)


@pytest.mark.parametrize(
    ("script", "texts"),
    [
        ("\ufeffSELECT ';';\r\n\r\n;SELECT 2; -- it's done", ["SELECT ';'", "SELECT 2"]),
        ("/*+ hint */ SELECT 1; -- why\nSELECT 2", ["/*+ hint */ SELECT 1", "-- why\nSELECT 2"]),
        ("DO $$ BEGIN f(); END $$; END", ["DO $$ BEGIN f(); END $$", "END"]),
        (
            "CREATE TRIGGER t BEGIN SELECT CASE WHEN a THEN b END; c; END; d",
            ["CREATE TRIGGER t BEGIN SELECT CASE WHEN a THEN b END; c; END", "d"],
        ),
        ("-- nothing", []),
    ],
)
def test_statements_keep_their_text(script, texts):
    assert [statement.text for statement in statements(script)] == texts


def test_a_nul_is_refused_before_it_can_cut_a_statement_short():
    with pytest.raises(StatementFailed, match="Line 1, column 14.*U.0000"):
        statements("DELETE FROM t\0 WHERE id = 1")


@pytest.mark.parametrize(("failing", "error"), [("A", Unreachable), ("B", UnknownOutcome)])
def test_trying_again_is_free_only_before_the_first_statement(failing, error):
    def run(statement, is_last):
        if statement.keyword == failing:
            raise Unreachable("down")

    with pytest.raises(error):
        scripts.run_in_order(statements("a; b"), Execution(), run)


@pytest.mark.parametrize(
    ("sql", "stateless", "reads", "covered"),
    [
        ("INSERT INTO s.hits (id, at) VALUES (1, clock_timestamp())", True, False, True),
        ("INSERT INTO \"T\"(a) SELECT 'set_config(' -- f(x)", True, False, True),
        ("(SELECT count(*) FROM t AS x(a))", True, True, True),
        ("SELECT set_config('a.b', '1', false)", False, False, True),
        ('SELECT "mine" /* */ ()', False, False, True),
        ("SELECT mine.count(1)", False, False, True),
        ("SELECT 1 INTO TEMP t", False, False, True),
        ("UPDATE pg_settings SET setting = '1'", False, False, True),
        ("WITH d AS (DELETE FROM t RETURNING 1) SELECT * FROM d", True, False, True),
        ("SET search_path = a", False, False, True),
        ("REFRESH MATERIALIZED VIEW CONCURRENTLY v", False, False, True),
        ("COPY t FROM '/in.csv'", False, False, True),
        ("DO $$ BEGIN PERFORM 1; END $$", False, False, True),
        ("DO $$ BEGIN COMMIT; END $$", False, False, False),
        ("/* tidy */ vacuum t", False, False, False),
        ("commit", False, False, False),
        ("CALL p()", False, False, False),
        ("CREATE UNIQUE INDEX CONCURRENTLY i ON t (a)", False, False, False),
        ("COPY (SELECT 1) TO '/out.csv'", False, False, False),
        ("SELECT dblink_exec('other', 'DELETE FROM t')", False, False, False),
    ],
)
def test_what_is_known_of_a_postgresql_statement(sql, stateless, reads, covered):
    [statement] = statements(sql)
    assert traits.leaves_no_state(statement) == stateless
    assert traits.only_reads(statement) == reads
    assert traits.fits_our_transaction(statement) == covered
