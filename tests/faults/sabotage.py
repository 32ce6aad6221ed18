"""A node with a safeguard taken out: `python -m tests.faults.sabotage SAFEGUARD serve ...`."""

import re
import sys

from sqlalchemy import text

from querybeat.doors.cli.main import main
from querybeat.engines.database.postgres.markers import Markers
from querybeat.metastore import leases
from querybeat.metastore.db.prepared import Prepared


def marker():
    Markers.begin = lambda self, connection, marker, role: bool(connection.run("BEGIN"))
    Markers.exists = lambda self, connection, marker: False


def attempt_check():
    statements = leases._END._statements
    unguarded = re.sub(
        r"(?s)(?<=WHERE runs.id = batch.id).*(?=RETURNING)",
        " ",
        statements["postgresql"]._statement.text,
    )
    statements["postgresql"] = Prepared(text(unguarded))


if __name__ == "__main__":
    {"marker": marker, "attempt_check": attempt_check}[sys.argv.pop(1)]()
    main()
