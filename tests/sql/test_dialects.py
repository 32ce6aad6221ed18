"""What each dialect's server is sent for a script. The expected texts follow its own client."""

import pytest

from querybeat.errors import Invalid
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import first_uncommitted, read_statements

HIVE, MYSQL, ORACLE, SQL_SERVER = Quoting.HIVE, Quoting.MYSQL, Quoting.ORACLE, Quoting.SQL_SERVER


def sent(script, quoting):
    return [statement.text for statement in read_statements(script, quoting)]


WHOLE = {
    HIVE: [
        "SET hivevar:src=s3a://b/logs/*",
        "/* it's; the source */ -- a /* b\nset src = /logs/*/part-*",
        "SET src=s3a://logs--use1-az4--x-s3/in",
        "SET a=1 -- it's; one\n",
        "SET a=';'",
        r"SET name=O\'Brien",
        "dfs -rm -r /tmp/x/*",
        "ADD JAR /opt/udfs/*",
        "DELETE JARS /opt/udfs/*",
        "DELETE /* it's; old */ FROM t",
        "SELECT /*+ MAPJOIN(a); */ 1",
    ],
    MYSQL: [
        "SELECT 1 # it's; fine\n+ 2",
        "# it's; first\nSELECT 1",
        "SELECT 1--1",
        "/*!40101 SET NAMES utf8mb4 */",
        "/*M!100100 SET a = ';' */",
        "SELECT */* it's; all */ FROM t",
        "CREATE DEFINER=`a`@`%` PROCEDURE p(begin int) BEGIN SELECT begin, t.end FROM t; END",
        "CREATE PROCEDURE p() a: BEGIN b: BEGIN x; END b; IF y THEN BEGIN z; END; END IF; END a",
        "CREATE PROCEDURE p() BEGIN DECLARE EXIT HANDLER FOR NOT FOUND BEGIN x; END; y; END",
        "CREATE PROCEDURE p() BEGIN CASE a WHEN 1 THEN x; ELSE BEGIN END; END CASE; END",
        "CREATE FUNCTION f(begin int) RETURNS int RETURN 1",
        "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO BEGIN x; y; END",
        "BEGIN NOT ATOMIC WHILE a DO x; END WHILE; END",
        "BEGIN",
    ],
    SQL_SERVER: [
        "SELECT [it's;]]] FROM #t",
        "SELECT /* a /* b */ it's; */ 'a\\'",
        "SELECT 'a\nGO\n', go\n  , 1 AS\n  gone",
        "BEGIN TRANSACTION",
    ],
    ORACLE: ["SELECT q'[it's;]', Nq'!a';!' FROM v$a$b", "SELECT 4\n/ 2 FROM dual"],
    Quoting.STANDARD: [
        "WITH FUNCTION f(x int) RETURNS int BEGIN DECLARE a int; RETURN x; END SELECT f(1)",
        "WITH FUNCTION f() RETURNS int BEGIN IF a THEN RETURN 1; END IF; RETURN 2; END, "
        "FUNCTION g() RETURNS int BEGIN BEGIN RETURN 1; END; END SELECT begin FROM t",
        "INSERT INTO t WITH FUNCTION f() RETURNS int BEGIN RETURN 1; END SELECT f()",
        "WITH FUNCTION f() RETURNS int RETURN 1 SELECT f()",
    ],
    Quoting.POSTGRES: ["/* off: /* old */ DELETE FROM t; */ SELECT '{}'::json #> '{a}'"],
    Quoting.SQLITE: ["SELECT [it's;] FROM t"],
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("quoting", WHOLE, ids=lambda quoting: quoting.name)
def test_each_statement_is_sent_whole_and_alone(quoting, line_end):
    texts = [text.replace("\n", line_end) for text in WHOLE[quoting]]
    script = "\ufeff" + "".join(f"{text};{line_end}SELECT /* next */ 1;" for text in texts)
    expected = [each for text in texts for each in (text.rstrip(), "SELECT /* next */ 1")]
    assert sent(script, quoting) == expected


SCRIPTS = [
    (HIVE, r"SET a=x\;y; SET b='\;'", ["SET a=x;y", r"SET b='\;'"]),
    (
        MYSQL,
        "a;\nDELIMITER $$\nCREATE TRIGGER t IF x THEN y; END IF$$\nSELECT '$$' # $$\n$$\n"
        "delimiter ;;\nb; c;;\nDELIMITER ;\nd; e; # done",
        ["a", "CREATE TRIGGER t IF x THEN y; END IF", "SELECT '$$' # $$", "b; c", "d", "e"],
    ),
    (MYSQL, "DELIMITER //\na; b /* // */ 'x'//\nc", ["a; b /* // */ 'x'", "c"]),
    (SQL_SERVER, "MERGE t USING s ON a; SELECT 1;", ["MERGE t USING s ON a;", "SELECT 1"]),
    (SQL_SERVER, "WITH s AS (x) MERGE t -- now", ["WITH s AS (x) MERGE t -- now\n;"]),
    (
        SQL_SERVER,
        "a; DECLARE @n int = 1; INSERT t VALUES (@n);\n go -- next\nb\nGO\nGO\nc; d\nGO",
        ["a", "DECLARE @n int = 1; INSERT t VALUES (@n)", "b", "c", "d"],
    ),
    (SQL_SERVER, "IF a b; ELSE c;", ["IF a b; ELSE c"]),
    (
        SQL_SERVER,
        "BEGIN TRY a; END TRY BEGIN CATCH THROW; END CATCH",
        ["BEGIN TRY a; END TRY BEGIN CATCH THROW; END CATCH"],
    ),
    (SQL_SERVER, "CREATE OR ALTER PROC p AS a; b;\nGO\nc", ["CREATE OR ALTER PROC p AS a; b", "c"]),
    (
        ORACLE,
        "a;\n/\nDECLARE n int; BEGIN b; END;\n/\nBEGIN c; END;\n  /  \nd\n/\ne;",
        ["a", "DECLARE n int; BEGIN b; END;", "BEGIN c; END;", "d", "e"],
    ),
    (
        ORACLE,
        "CREATE OR REPLACE PACKAGE BODY p AS PROCEDURE q IS BEGIN a; END q; END p; -- done",
        ["CREATE OR REPLACE PACKAGE BODY p AS PROCEDURE q IS BEGIN a; END q; END p;"],
    ),
    (ORACLE, "BEGIN a; END", ["BEGIN a; END;"]),
    (Quoting.UNKNOWN, r"SELECT 'it\'s'", [r"SELECT 'it\'s'"]),
    (Quoting.POSTGRES, r"SELECT 'it\'s'", [r"SELECT 'it\'s'"]),
]


@pytest.mark.parametrize(("quoting", "script", "texts"), SCRIPTS)
def test_scripts_are_cut_as_their_own_client_cuts_them(quoting, script, texts):
    assert sent(script, quoting) == texts
    assert sent(script.replace("\n", "\r\n"), quoting) == texts


@pytest.mark.parametrize(
    ("quoting", "script", "message"),
    [
        (HIVE, "a;\nSELECT 1 /* oops; b", r"line 2, column 10: this /\* is never closed"),
        (HIVE, "a; /* oops; b", r"line 1, column 4: this /\* is never closed"),
        (HIVE, "SET hivevar:name=O'Brien; b", "column 19: this ' is never closed"),
        (HIVE, "SELECT `a; b", "this ` is never closed"),
        (Quoting.SQLITE, "SELECT 1 /* oops; b", "never closed"),
        (Quoting.POSTGRES, "/* a /* b */ SELECT 1", "never closed"),
        (ORACLE, "CREATE PROCEDURE p IS BEGIN a; END;\nINSERT INTO t (a);", "line of only /"),
        (SQL_SERVER, "INSERT t DEFAULT VALUES\nGO 5", "GO takes no count"),
    ],
)
def test_what_would_hide_statements_is_refused(quoting, script, message):
    with pytest.raises(Invalid, match=message):
        read_statements(script, quoting)


@pytest.mark.parametrize(
    ("quoting", "script", "writes_again"),
    [
        (SQL_SERVER, "DECLARE @n int; INSERT t VALUES (@n)", True),
        (SQL_SERVER, "SET NOCOUNT ON\nINSERT t VALUES (1)", True),
        (SQL_SERVER, "CREATE PROC p AS INSERT t VALUES (1); SELECT 1", False),
        (ORACLE, "DECLARE n int; BEGIN p(n); END;", True),
        (MYSQL, "/*!50000 INSERT INTO t VALUES (1) */", True),
        (MYSQL, "/*!40101 SET NAMES utf8mb4 */", False),
        (Quoting.STANDARD, "WITH FUNCTION f() RETURNS int BEGIN RETURN 1; END SELECT f()", False),
    ],
)
def test_a_write_inside_a_block_counts(quoting, script, writes_again):
    [statement] = read_statements(script, quoting)
    assert statement.writes_again == writes_again


@pytest.mark.parametrize(
    ("script", "number"),
    [
        ("BEGIN TRAN; DECLARE @n int; INSERT t VALUES (@n); COMMIT;", None),
        ("BEGIN TRAN; DECLARE @n int; INSERT t VALUES (@n);", 2),
        ("DECLARE @n int; BEGIN TRAN; INSERT t VALUES (@n);", 1),
        ("DECLARE @n int; BEGIN TRAN; INSERT t VALUES (@n);\nGO\nCOMMIT", None),
        ("BEGIN TRY BEGIN TRAN; a; COMMIT; END TRY BEGIN CATCH ROLLBACK; END CATCH", None),
    ],
)
def test_a_transaction_inside_a_batch_must_commit(script, number):
    assert first_uncommitted(read_statements(script, SQL_SERVER)) == number


def test_a_glob_in_a_variable_hides_nothing_on_the_embedded_engine(rig):
    script = "SET hivevar:src=s3a://b/logs/*; INSERT INTO t VALUES ('${src}') /* one */"
    rig.sql("CREATE TABLE t (path string)")
    rig.sql(script)
    quoted = script.replace("'", "''")
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY 1 HOUR AS SCRIPT '{quoted}'")
    rig.advance(hours=1)
    assert rig.rows("SELECT path FROM t") == [("s3a://b/logs/*",)] * 2
