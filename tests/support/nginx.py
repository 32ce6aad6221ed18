"""A real nginx on loopback, which ends TLS and passes requests to the nodes in turn."""

import subprocess
from contextlib import contextmanager

from tests.support import install
from tests.support.network import eventually, port_is_open

# Nothing else is tuned, so that its default limits on headers and bodies hold.
_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary}
    upstream nodes {{ {nodes} }}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {keys}/certificate.pem;
        ssl_certificate_key {keys}/key.pem;
        location / {{ proxy_pass http://nodes; }}
    }}
}}
"""
_MODULES = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx(folder, port, nodes, keys):
    """It passes on neither the host nor the scheme that the browser asked for."""
    folder.mkdir()
    (folder / "nginx.conf").write_text(
        _CONFIGURATION.format(
            temporary=" ".join(f"{name}_temp_path {name};" for name in _MODULES),
            nodes=" ".join(f"server 127.0.0.1:{node.port};" for node in nodes),
            port=port,
            keys=keys,
        )
    )
    program = install.nginx() / "usr/sbin/nginx"
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: process.poll() is not None or port_is_open(port))
            assert process.poll() is None
            yield
        finally:
            process.terminate()
