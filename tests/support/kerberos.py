"""MIT's real KDC on loopback, and the package gssapi."""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import install
from tests.support.network import eventually, free_port, port_is_open

REALM = "QB.TEST"
_PATH = f"{os.environ['PATH']}:/usr/sbin"


def install_kerberos():
    """Answers the folder with gssapi. It compiles, so it cannot be in the dev group."""
    folder = install.SERVICES / f"gssapi-{sys.implementation.cache_tag}"

    def build():
        uv = shutil.which(install.CHECKOUT / ".tools/uv/bin/uv") or install.program("uv", "")
        install.run(uv, "pip", "install", "--python", sys.executable, "--target", folder, "gssapi")

    programs = ("krb5kdc", "kadmin.local", "kinit", "krb5-config", "gcc")
    with install.locked("kerberos"):
        if not all(shutil.which(name, path=_PATH) for name in programs):
            install.apt(
                "krb5-kdc", "krb5-admin-server", "krb5-user", "libkrb5-dev", "gcc", "python3-dev"
            )
    return install.fill(folder, build)


class Kdc:
    def __init__(self):
        self.packages = install_kerberos()
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="querybeat-kdc-"))
        self.configuration = self.folder / "krb5.conf"
        self.log = self.folder / "log"
        self.default_cache = self.folder / "default.cache"
        self.environment = {
            "KRB5_CONFIG": str(self.configuration),
            "KRB5_KDC_PROFILE": str(self.configuration),
            "KRB5CCNAME": f"FILE:{self.default_cache}",
        }
        self.configuration.write_text(
            f"""[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
udp_preference_limit = 1
[kdcdefaults]
kdc_listen = 127.0.0.1:{self.port}
kdc_tcp_listen = 127.0.0.1:{self.port}
[realms]
{REALM} = {{
kdc = 127.0.0.1:{self.port}
database_name = {self.folder}/database
key_stash_file = {self.folder}/stash
max_renewable_life = 1d
}}
[logging]
kdc = FILE:{self.log}
"""
        )
        self.run("kdb5_util", "create", "-s", "-P", "dummy")

    def _environment(self):
        return os.environ | self.environment | {"PATH": _PATH}

    def run(self, *command):
        done = subprocess.run(command, env=self._environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self):
        self._process = subprocess.Popen(["krb5kdc", "-n"], env=self._environment())
        eventually(lambda: port_is_open(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()

    def add(self, principal, life="10h"):
        """Answers its keytab."""
        self.run("kadmin.local", "addprinc", "-randkey", "-maxlife", life, principal)
        return self.new_key(principal)

    def new_key(self, principal):
        """The old one stops working."""
        keytab = self.folder / f"{principal.replace('/', '-')}.keytab"
        keytab.unlink(missing_ok=True)
        self.run("kadmin.local", "ktadd", "-k", keytab, principal)
        return keytab

    def kinit(self, principal, keytab, cache, *options):
        self.run("kinit", "-k", "-t", keytab, "-c", cache, *options, principal)

    def serving(self):
        """The body of a fixture. Meanwhile this process uses the realm, and can import gssapi."""
        try:
            self.start()
            with pytest.MonkeyPatch.context() as patch:
                for name, value in self.environment.items():
                    patch.setenv(name, value)
                patch.syspath_prepend(self.packages)
                # The adapter may have been imported while gssapi was missing.
                gssapi = importlib.import_module("gssapi")
                patch.setattr("querybeat.engines.hiveserver2.kerberos.gssapi", gssapi)
                yield self
        finally:
            self.stop()
            shutil.rmtree(self.folder)
