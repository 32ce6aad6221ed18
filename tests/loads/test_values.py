"""A value arrives unchanged, or the run names it. PostgreSQL itself says what is the same value."""

import random

import pytest

from tests.support.loads import clusters, create, fail, load, run, succeed
from tests.support.postgres import query

pytestmark = pytest.mark.services

AWKWARD_TEXTS = [
    *("", " ", "\\N", "\\.", '"', '""', ",", "\n", "\r", "\r\n", "a\n1,b\n", "\ufeffa", "NULL"),
    *("\\", "'", "\t", " a ", "é😀", "#a", "{a}", "\\x41", "\x1a"),
]
# By type, as PostgreSQL's literals.
VALUES = {
    "boolean": ["t", "f"],
    "smallint": ["-32768"],
    "bigint": ["9223372036854775807", "-9223372036854775808"],
    "numeric(38,10)": ["9999999999999999999999999999.9999999999", "-0.0000000001"],
    "numeric(5,5)": ["0.5"],
    "numeric(60,30)": ["1.000000000000000000000000000001"],
    "numeric": ["12345678901234567890.123456789012345678"],
    "real": ["0.1", "3.4028235e38", "NaN", "1e-45"],
    "float8": ["0.1", "1.7976931348623157e308", "5e-324", "NaN", "Infinity", "-Infinity", "-0"],
    "text": AWKWARD_TEXTS,
    "bytea": ["", "\\x00ff0a5c22"],
    "date": ["0001-01-01", "2027-02-28", "infinity", "12345-01-01"],
    "timestamp": ["2027-03-28 02:30:00.000001", "-infinity", "1500-01-01 00:00:00"],
    "timestamptz": ["2027-10-31 02:30:00+02", "2027-10-31 02:30:00+01", "1800-01-01Z", "infinity"],
    "time": ["23:59:59.999999"],
    "interval": ["1 year 2 mons -3 days 04:05:06.7"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "jsonb": ['{"a": [1.000000000000000000001, null], "b": "x\\n\\"y"}', "null", '""'],
    "bigint[]": ["{}", "{9223372036854775807,NULL}"],
    "text[]": [r'{"","NULL",NULL,"a\"b\\","1,{2}", "true"}', '{"a\nb"}'],
    "numeric(30,20)[]": ["{1.00000000000000000001}"],
    "float8[]": ["{NaN,-Infinity,1e-7,0.1}"],
    "real[]": ["{0.1}"],
    "boolean[]": ["{t,f,NULL}"],
    "timestamptz[]": ['{"2027-01-01 01:00:00.5+05:30"}'],
    "date[]": ["{2027-01-01}"],
}
ONLY_IN_POSTGRES = {
    "numeric(9,2)": ["NaN"],
    "integer[]": ["{{1,2},{3,4}}", "[2:3]={1,2}"],
    "timestamp(3)": ["0044-03-15 10:00:00 BC"],
    "bytea[]": [r'{"\\x00ff"}'],
    "money": ["-1234.56"],
    "char(4)": ["a"],
    "tstzrange": ["[2027-01-01,2027-01-02)"],
}


@pytest.fixture
def rig(make_rig, postgres_url):
    # Settings under which a careless reader would get other text.
    odd = "timezone=Europe/Berlin datestyle=German extra_float_digits=-5 bytea_output=escape"
    database = postgres_url.rpartition("/")[2]
    for setting in odd.split():
        name, value = setting.split("=")
        query(postgres_url, f"ALTER DATABASE {database} SET {name} = '{value}'")
    return make_rig(clusters(shop=postgres_url, reports=postgres_url))


def fill(url, values):
    """One column for each type, with NULL below its values."""
    columns = ", ".join(f"c{place} {kind}" for place, kind in enumerate(values))
    query(url, f"CREATE TABLE given (id int, {columns}); CREATE TABLE back (LIKE given)")
    for number in range(1 + max(map(len, values.values()))):
        row = [each[number] if number < len(each) else None for each in values.values()]
        places = ", ".join(f"%s::text::{kind}" for kind in values)
        query(url, f"INSERT INTO given VALUES (%s, {places})", [number, *row])


def as_printed(url, table):
    exact = f"{url}?options=-c%20extra_float_digits%3D3"
    return query(exact, f"SELECT t::text FROM {table} t ORDER BY id")


def test_values_go_to_the_warehouse_and_back_unchanged(rig, postgres_url):
    fill(postgres_url, VALUES)
    load(rig, "SELECT * FROM given", "source = 'shop', into = 'there'")
    load(rig, "SELECT * FROM there", "cluster = 'reports', source = 'default', into = 'back'")
    assert as_printed(postgres_url, "back") == as_printed(postgres_url, "given")

    text, instant = (f"c{list(VALUES).index(kind)}" for kind in ("text", "timestamptz"))
    assert rig.rows(f"SELECT {text} FROM there ORDER BY id") == [
        (t,) for t in [*AWKWARD_TEXTS, None]
    ]
    assert rig.rows(f"SELECT {instant} FROM there WHERE id < 2 ORDER BY id") == [
        ("2027-10-31 00:30:00",),
        ("2027-10-31 01:30:00",),
    ]


def test_a_table_that_postgres_gets_from_the_warehouse_has_fitting_types(rig, postgres_url):
    rig.sql(
        "CREATE TABLE t AS SELECT 1Y AS a, 2L AS b, 1.50BD AS c, array(1.5D) AS d, "
        "map(1, 'x') AS e, named_struct('f', array('y')) AS f, unhex('00FF') AS g"
    )
    load(rig, "SELECT * FROM t", "cluster = 'reports', source = 'default', into = 'raw.T'")
    types = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attnum > 0"
    assert [
        name for (name,) in query(postgres_url, f"{types} AND attrelid = 'raw.t'::regclass")
    ] == [*("smallint", "bigint", "numeric(2,1)", "double precision[]", "jsonb", "jsonb", "bytea")]
    assert query(postgres_url, "SELECT d, e, f, g FROM raw.t") == [
        ([1.5], {"1": "x"}, {"f": ["y"]}, b"\0\xff")
    ]
    rig.sql("CREATE TABLE u LIKE t")
    load(rig, "SELECT * FROM raw.t", "source = 'shop', into = 'u'")
    assert rig.rows("SELECT * FROM u") == rig.rows("SELECT * FROM t")


def test_values_go_from_postgres_to_postgres_unchanged(rig, postgres_url):
    fill(postgres_url, VALUES | ONLY_IN_POSTGRES)
    for table in ("back", "made"):
        load(rig, "SELECT * FROM given", f"cluster = 'reports', source = 'shop', into = '{table}'")
        assert as_printed(postgres_url, table) == as_printed(postgres_url, "given")


@pytest.mark.parametrize("width", [1, 3])
def test_random_text_survives_both_ways(rig, postgres_url, width):
    choose = random.Random(width)

    def text():
        return "".join(choose.choices(AWKWARD_TEXTS, k=choose.randrange(3)))

    names = [f"c{place}" for place in range(width)]
    columns = [[choose.choice([text(), text(), None]) for _ in range(3000)] for _ in names]
    arrays = ", ".join(["%s::text[]"] * width)
    query(postgres_url, f"CREATE TABLE given ({', '.join(f'{name} text' for name in names)})")
    query(postgres_url, f"INSERT INTO given SELECT * FROM unnest({arrays})", columns)
    load(rig, "SELECT * FROM given", "source = 'shop', into = 'there'")
    load(rig, "SELECT * FROM there", "cluster = 'reports', source = 'default', into = 'back'")
    expected = sorted(zip(*columns, strict=True), key=repr)
    assert sorted(rig.rows("SELECT * FROM there"), key=repr) == expected
    assert sorted(query(postgres_url, "TABLE back"), key=repr) == expected


# A value in PostgreSQL, then the column in the warehouse and in PostgreSQL.
CHANGED = [
    ("'1.5'::numeric", "BIGINT", "bigint"),
    ("'2.5'::float8", "INT", "int"),
    ("'3000000000'::bigint", "INT", "int"),
    ("'1.005'::numeric(9,3)", "DECIMAL(9,2)", "numeric(9,2)"),
    ("'1e-07'::float8", "DECIMAL(9,2)", "numeric(9,2)"),
    ("'12345'::numeric", "DECIMAL(4,0)", "numeric(9,-1)"),
    ("'NaN'::numeric", "DECIMAL(9,2)", "int"),
    ("'9007199254740993'::bigint", "DOUBLE", "float8"),
    ("'0.10000000001'::float8", "FLOAT", "real"),
    ("'007'::text", "INT", "int"),
    ("''::text", "INT", "date"),
    ("'abc '::text", "VARCHAR(3)", "varchar(3)"),
    ("'2'::int", "BOOLEAN", "boolean"),
    ("'\\xff'::bytea", "STRING", "text"),
    ("'2027-01-01 10:00:00'::timestamp", "DATE", "date"),
    ("'2027-01-01 10:00:00.1234567'::text", "TIMESTAMP", "timestamp"),
    ("'2027-02-30'::text", "DATE", "date"),
    ("'0044-03-15 10:00:00 BC'::timestamp", "TIMESTAMP", "date"),
    ("'2027-01-01 10:00:00.5'::timestamp", "DATE", "timestamp(0)"),
    ("'[[1]]'::json", "ARRAY<INT>", "int[]"),
    ("'[1.5]'::json", "ARRAY<INT>", "int[]"),
    ("""'{"a":1,"b":2}'::json""", "STRUCT<a:INT>", "uuid"),
]


def test_a_value_that_would_change_fails_the_run_by_name(rig, postgres_url):
    for number, (value, in_warehouse, in_postgres) in enumerate(CHANGED):
        rig.sql(f"CREATE TABLE t{number} (id INT, amount {in_warehouse})")
        query(postgres_url, f"CREATE TABLE t{number} (id int, amount {in_postgres})")
        for cluster in ("default", "reports"):
            options = f"cluster = '{cluster}', source = 'shop', into = 't{number}'"
            create(rig, f"SELECT 1 AS id, NULL AS amount UNION ALL SELECT 2, {value}", options)
            error = fail(rig)
            assert "amount" in error, (value, cluster)
            assert value.split("'")[1] in error, (value, cluster)
            assert rig.rows(f"SELECT count(*) FROM t{number}", cluster=cluster) == [(0,)]


KEPT = [
    ("5.00::numeric", "INT", "int", 5),
    ("1e15::float8", "BIGINT", "bigint", 10**15),
    ("true", "INT", "int", 1),
    ("true", "STRING", "text", "true"),
    ("'-12'::text", "INT", "int", -12),
    ("1.50::numeric(9,3)", "DECIMAL(2,1)", "numeric(2,1)", "1.5"),
    ("0.1::numeric", "DOUBLE", "float8", 0.1),
    ("'2027-01-01 00:00'::timestamp", "DATE", "date", "2027-01-01"),
    ("'2027-01-01T01:00:00+02:00'::text", "TIMESTAMP", "timestamp", "2026-12-31 23:00:00"),
    ("'2027-01-01 01:00+02'::timestamptz", "TIMESTAMP", "timestamp", "2026-12-31 23:00:00"),
    ("'2027-01-01 01:00'::timestamp", "TIMESTAMP", "timestamptz", "2027-01-01 01:00:00"),
    ("'é'::text", "BINARY", "bytea", "é"),
]


def test_a_value_that_another_type_holds_exactly_is_converted(make_rig, postgres_url):
    in_tokyo = f"{postgres_url}?options=-c%20timezone%3DAsia/Tokyo"
    rig = make_rig(clusters(shop=in_tokyo, reports=in_tokyo))
    for number, (value, in_warehouse, in_postgres, expected) in enumerate(KEPT):
        rig.sql(f"CREATE TABLE t{number} (v {in_warehouse})")
        query(postgres_url, f"CREATE TABLE t{number} (v {in_postgres})")
        for cluster in ("default", "reports"):
            load(
                rig, f"SELECT {value} AS v", f"cluster='{cluster}', source='shop', into='t{number}'"
            )
            assert rig.rows(f"SELECT v FROM t{number}", cluster=cluster) == [(expected,)], value


def test_text_that_postgres_cannot_hold_is_named(rig):
    create(
        rig, "SELECT concat('a', chr(0)) AS body", "cluster='reports', source='default', into='t'"
    )
    assert "Column body (string) has the value 'a\\x00'" in fail(rig)


def test_a_wide_row_is_carried_and_one_past_the_limit_is_named(rig):
    create(rig, "SELECT repeat(E'a\\n', 5000000) AS body", "source = 'shop', into = 't'")
    succeed(rig)
    assert rig.rows("SELECT length(body) FROM t") == [(10_000_000,)]
    create(rig, "SELECT repeat('a', 40000000) AS body", "source = 'shop', into = 't'")
    assert "A row is larger than" in run(rig).error
