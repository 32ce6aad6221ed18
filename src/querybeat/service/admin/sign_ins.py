"""Signing in to the console. A sign-in stands for a token on every node, and ends with it."""

import secrets
from datetime import timedelta
from typing import TYPE_CHECKING

from querybeat.access import token_digest
from querybeat.access.handshake import Handshake
from querybeat.config import Config
from querybeat.errors import Unauthenticated
from querybeat.metastore import sign_ins, tokens
from querybeat.model.user import TokenOrigin
from querybeat.service.admin import provider_accounts
from querybeat.service.audit import record
from querybeat.service.caller import Caller
from querybeat.service.node import Node

if TYPE_CHECKING:
    from querybeat.access.provider import Provider

CALLBACK = "/sign-in/callback"
LIFETIME = timedelta(days=7)
_ENDED_TOKENS_STAY = timedelta(days=7)  # Until then, a refusal can say that one has expired.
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


def provider_of(config: Config, public_url: str) -> "Provider":
    if config.sign_in is None:
        raise Unauthenticated("This node has no provider. Sign in with a token.")
    from querybeat.access.provider import Provider

    return Provider(config.sign_in, public_url + CALLBACK)


def with_provider(node: Node, code: str, handshake: Handshake) -> str:
    provider = provider_of(node.config, node.public_url)
    digest = provider_accounts.admit(node, provider.config, provider.claims(code, handshake))
    return _issue(node, digest, is_link=False)


def caller_of(node: Node, secret: str) -> Caller:
    with node.store.read() as tx:
        digest = sign_ins.token_digest_of(tx, token_digest(secret), node.store.now())
    if digest is None:
        raise Unauthenticated("You are not signed in.")
    return Caller.with_digest(node, digest, _DOOR)


def sign_out(node: Node, secret: str) -> None:
    with node.store.write() as tx:
        now = node.store.now()
        digest = sign_ins.token_digest_of(tx, token_digest(secret), now)
        found = tokens.by_digest(tx, digest or "")
        if found and found[0].origin is TokenOrigin.PROVIDER:
            tokens.revoke(tx, found[0].id, now)
        sign_ins.remove(tx, token_digest(secret))


def _issue(node: Node, digest: str, *, is_link: bool) -> str:
    caller = Caller.with_digest(node, digest, _DOOR)
    secret, now = new_secret(), caller.now()
    expires_at = now + (_LINK_LIFETIME if is_link else LIFETIME)
    with node.store.write() as tx:
        sign_ins.prune(tx, now)
        tokens.prune_short_lived(tx, now - _ENDED_TOKENS_STAY)
        sign_ins.add(tx, token_digest(secret), digest, expires_at, is_link=is_link)
        record(tx, caller, "console.link" if is_link else "console.sign_in", caller.principal.name)
    return secret
