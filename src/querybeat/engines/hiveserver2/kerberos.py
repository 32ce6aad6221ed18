"""One cluster's Kerberos tickets, from a keytab or a ticket cache, and their renewal.

Nothing here touches the environment or the default cache, so clusters cannot mix their tickets.
"""

import logging
import re
import socket
import subprocess
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from querybeat.engines import urls
from querybeat.errors import Invalid

try:
    import gssapi
except ImportError:
    gssapi = None

log = logging.getLogger(__name__)

OPTIONS = ("principal", "keytab", "ticket_cache", "qop", "canonical_host")
QOPS = ("auth", "auth-int", "auth-conf")  # From the weakest protection to the strongest.

_PRINCIPAL = re.compile(r"[^/@\s]+/[^/@\s]+(?:@[^/@\s]+)?")
_CACHE_WITH_TYPE = re.compile(r"[A-Z]+:.*")
_SECONDS_WITHOUT_TICKET = 60
_LONGEST_PAUSE_SECONDS = 3600
_KINIT_SECONDS = 60


class KerberosFailed(ConnectionError):
    """There is no ticket, or the exchange with the server went wrong."""


@contextmanager
def translating_errors(advice: str = "") -> Iterator[None]:
    try:
        yield
    except gssapi.exceptions.GSSError as error:
        # The major code mostly says no more than "Unspecified GSS failure".
        is_major = not error.min_code
        reasons = error.get_all_statuses(error.maj_code if is_major else error.min_code, is_major)
        raise KerberosFailed(f"Kerberos: {'; '.join(reasons).rstrip('.')}. {advice}") from None


class Tickets:
    """Safe across threads."""

    def __init__(self, options: urls.Options, client: str | None) -> None:
        self._client = client
        self._keytab = options.text("keytab")
        self._cache = options.text("ticket_cache")
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._renewer: threading.Thread | None = None
        if self._keytab and self._cache:
            raise Invalid("its url has both `keytab` and `ticket_cache`. Keep one.")
        if self._keytab:
            _require_readable(self._keytab)
            # The library fills this cache from the keytab, and again at half of a ticket's life.
            self._store = {"client_keytab": self._keytab, "ccache": _in_memory()}
        elif self._cache:
            if not (Path(self._cache).is_absolute() or _CACHE_WITH_TYPE.fullmatch(self._cache)):
                raise Invalid("`ticket_cache` in its url must be a path that starts with /.")
            # The empty keytab keeps the library from filling the cache from the default one.
            self._store = {"client_keytab": _in_memory(), "ccache": self._cache}
        else:
            self._store = {}

    def begin(self, service: str) -> tuple[Any, bytes]:
        """A new security context with the service, and its first token."""
        flag = gssapi.RequirementFlag
        with self._lock, translating_errors(self._advice()):
            context = gssapi.SecurityContext(
                name=_name(service),
                creds=self._credentials(),
                usage="initiate",
                mech=gssapi.MechType.kerberos,
                flags=[
                    flag.mutual_authentication,
                    flag.out_of_sequence_detection,
                    flag.integrity,
                    flag.confidentiality,
                ],
            )
            return context, context.step()

    def _credentials(self) -> Any:
        """Read anew each time, so that a fresh `kinit` or a changed keytab needs no restart."""
        return gssapi.Credentials(
            name=_name(self._client) if self._client else None,
            usage="initiate",
            mechs=[gssapi.MechType.kerberos],
            store=self._store or None,
        )

    def _advice(self) -> str:
        if self._keytab:
            return f"The tickets come from the keytab {self._keytab}."
        return f"The tickets come from {self._cache_name()}, which `kinit` fills."

    def _cache_name(self) -> str:
        return f"the ticket cache {self._cache}" if self._cache else "the default ticket cache"

    def keep_renewed(self) -> None:
        """A ticket can be renewed only while it lasts, so this cannot wait for the next run."""
        with self._lock:
            if not self._keytab and not self._renewer:
                self._renewer = threading.Thread(target=self._renew_in_time, daemon=True)
                self._renewer.start()

    def _renew_in_time(self) -> None:
        last_complaint = ""
        while not self._closed.wait(self._pause()):
            complaint = self._renew() if self._seconds_left() else "it holds no valid ticket"
            if complaint and complaint != last_complaint:
                log.warning("Cannot renew the ticket in %s: %s", self._cache_name(), complaint)
            last_complaint = complaint

    def _pause(self) -> float:
        return min(self._seconds_left() / 2, _LONGEST_PAUSE_SECONDS) or _SECONDS_WITHOUT_TICKET

    def _seconds_left(self) -> int:
        try:
            with self._lock:
                return int(self._credentials().lifetime or 0)
        except gssapi.exceptions.GSSError:
            return 0

    def _renew(self) -> str:
        """Answers what went wrong. GSSAPI has no call for this, so Hadoop too runs `kinit`."""
        cache = ["-c", self._cache] if self._cache else []
        client = ["--", self._client] if self._client else []
        try:
            done = subprocess.run(
                ["kinit", "-R", *cache, *client],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=_KINIT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        return done.stderr.strip() if done.returncode else ""

    def close(self) -> None:
        self._closed.set()


@dataclass(frozen=True, slots=True, kw_only=True)
class Login:
    """Signs in to one server."""

    tickets: Tickets
    principal: str  # The server's.
    host: str
    canonical_host: bool
    qop: str  # The least protection that we accept.

    def begin(self) -> tuple[Any, bytes]:
        service = self.principal
        if "/_HOST" in service:
            host = socket.getfqdn(self.host) if self.canonical_host else self.host
            service = service.replace("/_HOST", f"/{host.lower()}")
        return self.tickets.begin(service)


def login(options: urls.Options, host: str, tickets: Tickets) -> Login:
    principal = options.text("principal")
    if not _PRINCIPAL.fullmatch(principal):
        raise Invalid(
            f"`principal` in its url must be the server's, such as hive/_HOST@EXAMPLE.COM, not "
            f"'{principal}'. The client's principal goes where the user's name does."
        )
    qop = options.choice("qop", *QOPS)
    canonical_host = options.choice("canonical_host", "true", "false") == "true"
    if gssapi is None:
        raise Invalid(
            "Kerberos needs the package gssapi. Install a C compiler and Kerberos' headers "
            "(libkrb5-dev or krb5-devel), and run: pip install 'querybeat[kerberos]'"
        )
    tickets.keep_renewed()
    return Login(
        tickets=tickets, principal=principal, host=host, canonical_host=canonical_host, qop=qop
    )


def _name(principal: str) -> Any:
    return gssapi.Name(principal, gssapi.NameType.kerberos_principal)


def _in_memory() -> str:
    return f"MEMORY:{uuid.uuid4()}"


def _require_readable(keytab: str) -> None:
    if not Path(keytab).is_absolute():
        raise Invalid("`keytab` in its url must be a path that starts with /.")
    try:
        Path(keytab).open("rb").close()
    except OSError as error:
        raise Invalid(f"cannot read `keytab` {keytab}: {error.strerror}.") from None
