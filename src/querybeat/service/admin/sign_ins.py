"""Signing in to the console. A sign-in stands for a token on every node, and ends with it."""

import secrets
from datetime import timedelta

from querybeat.access import token_digest
from querybeat.errors import Unauthenticated
from querybeat.metastore import sign_ins
from querybeat.service.audit import record
from querybeat.service.caller import Caller
from querybeat.service.node import Node

LIFETIME = timedelta(days=7)
_LINK_LIFETIME = timedelta(days=1)
_DOOR = "console"


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def with_token(node: Node, token: str) -> str:
    """Returns the secret for the browser to keep, which is no token."""
    return _issue(node, token_digest(token), is_link=False)


def make_link(node: Node, token: str) -> str:
    """Returns a code that `with_link` takes once."""
    return _issue(node, token_digest(token), is_link=True)


def with_link(node: Node, code: str) -> str:
    with node.store.write() as tx:
        digest = sign_ins.take_link(tx, token_digest(code), node.store.now())
    if digest is None:
        raise Unauthenticated("This link was used already, or has expired. Sign in with a token.")
    return _issue(node, digest, is_link=False)


def caller_of(node: Node, secret: str) -> Caller:
    with node.store.read() as tx:
        digest = sign_ins.token_digest_of(tx, token_digest(secret), node.store.now())
    if digest is None:
        raise Unauthenticated("You are not signed in.")
    return Caller(node, node.access.authenticate_digest(digest), _DOOR)


def sign_out(node: Node, secret: str) -> None:
    with node.store.write() as tx:
        sign_ins.remove(tx, token_digest(secret))


def _issue(node: Node, digest: str, *, is_link: bool) -> str:
    caller = Caller(node, node.access.authenticate_digest(digest), _DOOR)
    secret, now = new_secret(), caller.now()
    expires_at = now + (_LINK_LIFETIME if is_link else LIFETIME)
    with node.store.write() as tx:
        sign_ins.prune(tx, now)
        sign_ins.add(tx, token_digest(secret), digest, expires_at, is_link=is_link)
        record(tx, caller, "console.link" if is_link else "console.sign_in", caller.principal.name)
    return secret
