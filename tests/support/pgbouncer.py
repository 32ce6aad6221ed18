"""A private PgBouncer on loopback, in front of one database."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import make_url

from tests.support.install import SERVICES, apt, fill
from tests.support.network import eventually, free_port, port_is_open


def install():
    """Installed, Debian's package would start a system service. So it is only unpacked."""
    folder = SERVICES / "pgbouncer"

    def unpack():
        apt("libevent-dev", "libc-ares-dev")  # The libraries' own names vary between releases.
        folder.mkdir()
        subprocess.run(["apt-get", "download", "-qq", "pgbouncer"], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder], check=True)

    return fill(folder, unpack) / "usr/sbin/pgbouncer"


@contextmanager
def pgbouncer(url, pool_mode, **settings):
    """Gives the database's URL through the pooler."""
    target, port = make_url(url), free_port()
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "any",
        "pool_mode": pool_mode,
        **settings,
    }
    lines = [
        "[databases]",
        f"{target.database} = host=127.0.0.1 port={target.port} user={target.username}",
        "[pgbouncer]",
        *(f"{key} = {value}" for key, value in settings.items()),
    ]
    with tempfile.TemporaryDirectory(prefix="querybeat-pgbouncer-") as folder:
        configuration = Path(folder, "pgbouncer.ini")
        configuration.write_text("\n".join(lines) + "\n")
        user = ["--user", "postgres"] if os.geteuid() == 0 else []  # It refuses to run as root.
        process = subprocess.Popen([install(), "--quiet", *user, configuration])
        try:
            eventually(lambda: port_is_open(port))
            yield target.set(port=port).render_as_string()
        finally:
            process.kill()
            process.wait()
