"""A schedule's `database` on clusters that SQLAlchemy reaches, judged by where its rows land."""

import pytest

from querybeat.errors import Invalid
from tests.support.trials import samples, tried

pytestmark = pytest.mark.services

CREATE = "CREATE SCHEDULED QUERY {} EVERY DAY DISABLED"


def test_on_mariadb_steps_checks_loads_and_trials_are_in_it(make_rig, mariadb):
    home, sales = mariadb.new_database(), mariadb.new_database()
    for database in (home, sales):
        mariadb.query("CREATE TABLE t (n INT)", database)
    mariadb.query("INSERT INTO t VALUES (-1)", home)
    rig = make_rig(f'[clusters.default]\nurl = "{mariadb.url(home)}"')
    check = "checks = (positive = 'SELECT n FROM t WHERE n < 0')"
    scripts = {
        "given": f"{CREATE} WITH (database = '{sales}', {check}) AS INSERT INTO t VALUES (1)",
        "used": f"USE {sales}; {CREATE} AS INSERT INTO t VALUES (2)",
        "loaded": f"{CREATE} WITH (database = '{sales}', into = 't') AS SELECT sum(n) AS n FROM t",
        "at_home": f"{CREATE} WITH (database = 'default') AS INSERT INTO t VALUES (4)",
    }
    for name, script in scripts.items():
        rig.sql(f"{script.format(name)}; ALTER SCHEDULED QUERY {name} EXECUTE")
        rig.settle()
    assert list(mariadb.query("SELECT n FROM t ORDER BY n", sales)) == [(1,), (2,), (3,)]
    assert list(mariadb.query("SELECT n FROM t ORDER BY n", home)) == [(-1,), (4,)]

    mariadb.query("DROP TABLE t", home)
    trial = tried(rig, f"WITH (database = '{sales}') AS DELETE FROM t WHERE n > 1")
    assert samples(trial) == {"t": [[1]]}

    with pytest.raises(Invalid, match="database 'gone'"):
        rig.sql(f"{CREATE.format('lost')} WITH (database = 'gone') AS SELECT 1")


def test_a_cluster_without_use_says_so(make_rig, postgres, tmp_path):
    urls = {"pg": postgres.new_database(), "small": f"sqlite:///{tmp_path}/small.db"}
    rig = make_rig("".join(f'[clusters.{name}]\nurl = "{url}"\n' for name, url in urls.items()))
    for name in urls:
        made = rig.sql(f"{CREATE.format(name)} WITH (database = 'sales') AS SELECT 1", cluster=name)
        assert f"Cluster '{name}' has no USE" in " ".join(made.notices)
