"""Works a node of the release, and saves its stores in mid-work. `make_fixtures` runs this.

Its imports are the release's, so it does not run against this source tree.
"""

import gzip
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from querybeat.service import backup, channels
from tests.support.postgres import Postgres, programs_folder
from tests.support.rig import START, HandClock, Rig, at, write_configuration

CLUSTERS = """
[clusters.default]
url = "duckdb:///warehouse.duckdb"

[clusters.outside]
url = "sqlite:///outside/target.sqlite"
"""
SCRIPT = "INSERT INTO facts VALUES ('scripted', '$window_start$')"
HOURLY = f"EVERY HOUR STARTING '{START}'"
DAILY = f"EVERY DAY STARTING '{START}'"
SET_UP = f"""
CREATE TABLE facts (source STRING, slot STRING);
CREATE TABLE gone (id INT);
CREATE TABLE ticks (price INT) PARTITIONED BY (dt STRING);
CREATE TABLE orders (id INT, amount INT);
INSERT INTO orders VALUES (1, 50), (2, 150);
CREATE VIEW small_orders AS SELECT id FROM orders WHERE amount <= 100;
CREATE MATERIALIZED VIEW large_orders AS SELECT id FROM orders WHERE amount > 100;
GRANT SELECT ON TABLE orders TO USER ana;

CREATE SCHEDULED QUERY latest {HOURLY} AS INSERT INTO facts VALUES ('latest', '$nominal_time$');
CREATE SCHEDULED QUERY windows {HOURLY} AS INSERT INTO facts VALUES ('windows', '$window_start$');
CREATE SCHEDULED QUERY scripted {HOURLY} AS SCRIPT FROM 'load.sql';

CREATE SCHEDULED QUERY waits {DAILY}
WITH (wait_for_tables = ((schema = 'default', name = 'ticks', columns = (dt = '%Y-%m-%d'))))
AS INSERT INTO facts VALUES ('waits', '$nominal_time$');

CREATE SCHEDULED QUERY follows {DAILY} AFTER waits
AS INSERT INTO facts VALUES ('follows', '$nominal_time$');

CREATE SCHEDULED QUERY two_steps {DAILY} WITH (notify = 'ops') AS STEPS (
  (text = 'INSERT INTO facts VALUES (''two_steps'', ''$nominal_time$'')'),
  (text = 'INSERT INTO copies VALUES (''$nominal_time$'')', cluster = 'outside')
);

CREATE SCHEDULED QUERY fails {DAILY} WITH (notify = 'ops') AS INSERT INTO gone VALUES (1);
DROP TABLE gone;

CREATE SCHEDULED QUERY history {DAILY} AS INSERT INTO facts VALUES ('history', '$nominal_time$');
"""
EXTERNAL_TABLES = """
CREATE EXTERNAL TABLE flat (at TIMESTAMP, rest STRING)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION 'data/flat' TBLPROPERTIES (
  'timestamp.formats' = 'dd/MM/yyyy', 'serialization.last.column.takes.rest' = 'true',
  'immutable' = 'true', 'partition.retention.period' = '7d', 'parquet.column.index.access' = 'yes');
CREATE EXTERNAL TABLE daily (n INT) PARTITIONED BY (day STRING) LOCATION 'daily';
ALTER TABLE daily ADD PARTITION (day = 'mon') PARTITION (day = 'tue') LOCATION '{data}/outpost';
"""


def work(home, metastore):
    """Returns the rig as a kill would find it, and ana's token."""
    write_configuration(home, CLUSTERS, metastore=metastore)
    rig = Rig(home, HandClock(at(START)))
    scheduler = rig.node.scheduler
    scheduler.courier.step = lambda: None  # Every alert stays unsent.
    (rig.home.scripts / "load.sql").write_text(SCRIPT)
    token = rig.add_user("ana", "system-user")
    channels.add(rig.caller(), "ops", "json://127.0.0.1:9/ops")
    rig.sql(SET_UP)
    rig.settle()
    scheduler.keepers["outside"].step()  # Its folder is missing, so this opens an outage.

    rig.sql("ALTER SCHEDULED QUERY history BACKFILL FROM '2026-12-29' TO '2027-01-04'")
    for _ in range(2):
        rig.step()
        rig.wait_for_workers()
    scheduler.workers.give = lambda claims: None
    rig.step()  # Two slots are done, the third is started and never sent, and three are queued.
    return rig, token


def save_warehouse(home, target):
    target.write_bytes(gzip.compress((home / "warehouse.duckdb").read_bytes(), mtime=0))


def on_sqlite(home, out):
    rig, token = work(home, None)
    with backup.take(rig.caller()) as packed, (out / "backup.zip").open("wb") as file:
        shutil.copyfileobj(packed, file)
    with closing(sqlite3.connect(rig.home.metastore)) as database:
        (out / "metastore.sql").write_text("\n".join(database.iterdump()) + "\n")
    rig.close()
    return token


def on_postgres(home, out):
    server = Postgres()
    try:
        url = server.new_database()
        rig, token = work(home, url)
        command = [programs_folder() / "pg_dump", "--inserts", "--no-owner", url]
        dump = subprocess.check_output(command, text=True)
        rig.close()
    finally:
        server.remove()
    # Without comments, and without psql's own commands, so that any driver can run it.
    (out / "metastore.sql").write_text(re.sub(r"(?m)^(--.*|\\.*|)\n", "", dump))
    return token


def with_external_tables(home, target):
    """Its home lies in a folder named `data`, as its root is, which makes the root hard to tell."""
    write_configuration(home)
    with closing(Rig(home, HandClock(at(START)))) as rig:
        rig.sql(EXTERNAL_TABLES.format(data=rig.home.data))
    save_warehouse(home, target)


if __name__ == "__main__":
    for name, write in (("sqlite", on_sqlite), ("postgres", on_postgres)):
        out = Path(sys.argv[1], name)
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="querybeat-") as folder:
            home = Path(folder)
            (out / "ana.token").write_text(write(home, out) + "\n")
            save_warehouse(home, out / "warehouse.duckdb.gz")
    with tempfile.TemporaryDirectory(prefix="querybeat-") as folder:
        with_external_tables(Path(folder, "data/home"), Path(sys.argv[1], "external.duckdb.gz"))
    Path(sys.argv[1], "querybeat.toml").write_text(CLUSTERS.lstrip())
    Path(sys.argv[1], "load.sql").write_text(SCRIPT + "\n")
