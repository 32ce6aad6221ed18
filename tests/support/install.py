"""Installs the services that the tests run against: `python -m tests.support.install [NAME...]`.

What is there already is left alone. System packages come from apt; the rest goes into `.services/`.
"""

import argparse
import fcntl
import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SERVICES = CHECKOUT / ".services"
SPARK = SERVICES / "spark"
TRINO = SERVICES / "trino"
PROMETHEUS = SERVICES / "prometheus"
AZURITE = SERVICES / "azurite"
OIDC_PROVIDER = SERVICES / "oidc-provider"
HIVE = SERVICES / "hive"
HIVE_SYSTEM_TABLES = HIVE / "hive-schema-4.0.0.hive.sql"
JAVA_SOURCES = CHECKOUT / "tests/support/java"
LIGHT_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def run(*command, **environment):
    print("+", *command, flush=True)
    subprocess.run(command, check=True, env=os.environ | environment)


def program(name, advice):
    return shutil.which(name) or sys.exit(f"{name} is not on the PATH. {advice}")


@contextmanager
def locked(name):
    """Whoever comes second waits here, and then finds the work done."""
    SERVICES.mkdir(exist_ok=True)
    with (SERVICES / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def apt(*packages):
    apt_get = program("apt-get", f"Install the equivalent of: {' '.join(packages)}")
    sudo = [] if os.geteuid() == 0 else [program("sudo", "Run this as root.")]
    command = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", apt_get]
    patient = ["-o", "DPkg::Lock::Timeout=600"]
    with locked("apt"):  # `apt-get update` fails, rather than waits, when another one runs.
        run(*command, "update", "-qq")
        run(*command, *patient, "install", "-y", "-qq", "--no-install-recommends", *packages)


def fill(folder, install):
    """Run `install` unless it once finished. An interrupted one starts afresh."""
    stamp = folder / ".installed"
    with locked(folder.name):
        if not stamp.exists():
            shutil.rmtree(folder, ignore_errors=True)
            install()
            stamp.touch()
    return folder


def unpack(folder, *packages):
    """Debian's files alone, for a package that would start a server. Call `apt` first."""
    folder.mkdir()
    run("env", "--chdir", folder, "apt-get", "download", "-qq", *packages)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)


def postgres_versions():
    return sorted(path.parents[1].name for path in Path("/usr/lib/postgresql").glob("*/bin/initdb"))


def postgres():
    if not postgres_versions() and not shutil.which("initdb"):
        apt("postgresql")


def pg_cron():
    postgres()
    if not any(Path("/usr/lib/postgresql").glob("*/lib/pg_cron.so")):
        version = max(postgres_versions(), default="15")
        apt(f"postgresql-{version}-cron")


def java():
    if not shutil.which("javac"):
        apt("default-jdk-headless")


def maven_jars(pom, folder):
    """Copy what a POM in `tests/support/java` depends on into `folder`."""
    java()
    if not shutil.which("mvn"):
        apt("maven")
    maven = ["mvn", "--batch-mode", "--quiet", "--file", JAVA_SOURCES / pom]
    copy = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
    markers = f"-DmarkersDirectory={folder}"  # Else Maven makes `target/` in the checkout.
    run(*maven, *copy, markers, MAVEN_OPTS=" ".join(LIGHT_JVM))


def chromium():
    if not shutil.which("chromium"):
        apt("chromium")


def nginx():
    folder = SERVICES / "nginx"

    def install():
        apt("libpcre2-8-0")
        unpack(folder, "nginx", "nginx-light")

    return fill(folder, install)


def faketime():
    if not shutil.which("faketime"):
        apt("faketime")


def spark():
    def install():
        uv = shutil.which(CHECKOUT / ".tools/uv/bin/uv") or program("uv", "`make test` fetches it.")
        run(uv, "venv", "--no-project", "--python", sys.executable, SPARK)
        run(uv, "pip", "install", "--python", SPARK, "pyspark==4.3.0")

    java()
    return fill(SPARK, install)


def _from_conda_forge(folder, package):
    def install():
        micromamba = program("micromamba", f"Install it, for conda-forge's {package}.")
        channel = ["--channel", "conda-forge", "--override-channels"]
        run(micromamba, "create", "--yes", "--quiet", "-p", folder, *channel, package)

    return fill(folder, install)


def trino():
    return _from_conda_forge(TRINO, "trino-server=434")


def newest_python():
    """The newest that `requires-python` allows."""
    return _from_conda_forge(SERVICES / "newest-python", "python=3.13")


def prometheus():
    """The folder of its programs."""

    def install():
        apt()  # For fresh lists of packages.
        unpack(PROMETHEUS, "prometheus")

    return fill(PROMETHEUS, install) / "usr/bin"


def systemd():
    if not shutil.which("systemd-analyze"):
        apt("systemd")


def _from_npm(folder, package):
    def install():
        if not shutil.which("npm"):
            apt("npm")
        run("npm", "install", "--no-audit", "--no-fund", "--prefix", folder, package)

    return fill(folder, install)


def azurite():
    return _from_npm(AZURITE, "azurite@3.35.0")


def oidc_provider():
    return _from_npm(OIDC_PROVIDER, "oidc-provider@9.13.3")


def hive():
    def install():
        maven_jars("hive.pom.xml", HIVE / "jars")
        archive = next(HIVE.glob("jars/*-bin.tar.gz"))
        script = HIVE / "hive-schema-4.0.0.derby.sql"
        with tarfile.open(archive) as files:
            for member in files:
                name = Path(member.name).name
                if name in (script.name, HIVE_SYSTEM_TABLES.name):
                    (HIVE / name).write_bytes(files.extractfile(member).read())
        archive.unlink()
        derby = [f"-Dderby.stream.error.file={HIVE}/derby.log"]
        prepare = JAVA_SOURCES / "PrepareHive.java"
        run("java", *LIGHT_JVM, *derby, "-cp", f"{HIVE}/jars/*", prepare, script, HIVE)

    return fill(HIVE, install)


def _jars_of(name):
    folder = SERVICES / name
    return fill(folder, lambda: maven_jars(f"{name}.pom.xml", folder))


def hive_jdbc():
    return _jars_of("hive-jdbc")


def pig():
    return _jars_of("pig")


def ranger():
    return _jars_of("ranger")


def hive_jdbc_handler():
    return _jars_of("hive-jdbc-handler")


KNOWN = {
    each.__name__: each
    for each in (
        *(postgres, pg_cron, faketime, java, chromium, nginx, azurite, spark, trino),
        *(hive, hive_jdbc, hive_jdbc_handler, pig, ranger, oidc_provider),
        *(prometheus, systemd, newest_python),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(KNOWN))
    names = parser.parse_args().names or list(KNOWN)
    if unknown := [name for name in names if name not in KNOWN]:
        parser.error(f"unknown service {unknown[0]}; choose from {', '.join(KNOWN)}")
    for name in names:
        try:
            with locked("install"):  # apt unpacks a program well before it has set it up.
                KNOWN[name]()
        except subprocess.CalledProcessError as error:
            sys.exit(f"Could not install {name}: its installer exited with {error.returncode}.")
        print(f"{name} is installed", flush=True)


if __name__ == "__main__":
    main()
