"""Everyone manages their own tokens, and admins manage everyone's."""

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta

from querybeat import limits
from querybeat.access import Right, founding, token_digest
from querybeat.access.principal import Refusal
from querybeat.access.tokens import issue
from querybeat.config import loading
from querybeat.config.home import Home
from querybeat.errors import Invalid, NotFound
from querybeat.metastore import Metastore, Transaction, migrations, tokens
from querybeat.model.user import Token, User
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller
from querybeat.timing.zones import format_utc

Expiry = datetime | timedelta  # A duration counts from now.


@dataclass(frozen=True, slots=True)
class NewToken:
    token: Token
    text: str


@audited("token.create")
def create(
    caller: Caller, user: str | None = None, *, label: str = "", expiry: Expiry | None = None
) -> NewToken:
    holder = _holder(caller, user)
    limits.check(len(label), limits.NAME_CHARS, "characters in a label")
    if not label.isprintable():
        raise Invalid("A token's label must be one line of printable text.")
    now = caller.node.store.now()
    expires_at = None if expiry is None else _future(expiry, now)
    with caller.node.store.write() as tx:
        ceiling = _ceiling(caller, tx, now)
        expires_at = _within(expires_at, ceiling) if expires_at else ceiling
        text = issue(tx, holder.id, label, now, expires_at)
        found = tokens.by_digest(tx, token_digest(text))
        assert found is not None
        record(tx, caller, "token.create", holder.name, _describe(found[0].id, expires_at))
    return NewToken(found[0], text)


@audited("token.list")
def listed(caller: Caller, user: str | None = None, *, everyone: bool = False) -> list[Token]:
    if everyone:
        caller.principal.require(Right.ADMIN)
    user_id = None if everyone else _holder(caller, user).id
    with caller.node.store.read() as tx:
        return tokens.of_user(tx, user_id)


@audited("token.expire")
def set_expiry(caller: Caller, token_id: int, expiry: Expiry) -> Token:
    now = caller.node.store.now()
    with caller.node.store.write() as tx:
        token = _reachable(caller, tx, token_id)
        if token.state(now) != "active":
            raise Invalid(f"Token {token.id} is {token.state(now)}. Create a new one.")
        expires_at = _within(_future(expiry, now), _ceiling(caller, tx, now))
        tokens.set_expiry(tx, token.id, expires_at)
        record(tx, caller, "token.expire", token.user, _describe(token.id, expires_at))
        return _reachable(caller, tx, token_id)


@audited("token.revoke")
def revoke(caller: Caller, token_id: int) -> Token:
    with caller.node.store.write() as tx:
        token = _reachable(caller, tx, token_id)
        tokens.revoke(tx, token.id, caller.node.store.now())
        record(tx, caller, "token.revoke", token.user, f"token {token.id}")
        return _reachable(caller, tx, token_id)


def recover_admin(home: Home) -> str:
    """The home folder is the credential here. It opens no cluster, so a node may be running."""
    if not home.configuration.exists() and not home.metastore.exists():
        raise Invalid(f"{home.path} is not a node's home folder. Name that with --home.")
    with closing(Metastore(loading.load(home).metastore)) as store:
        migrations.upgrade(store)
        store.follow_server_clock()
        return founding.recover_admin(store, home)


def _holder(caller: Caller, reference: str | None) -> User:
    user = caller.node.access.directory().users.get(reference or caller.principal.user_id)
    _require_own(caller, user.name)
    return user


def _reachable(caller: Caller, tx: Transaction, token_id: int) -> Token:
    token = tokens.find(tx, token_id)
    if token is None:
        raise NotFound(f"There is no token {token_id}. `querybeat token list` shows their ids.")
    _require_own(caller, token.user)
    return token


def _require_own(caller: Caller, holder: str) -> None:
    principal = caller.principal
    if holder != principal.name and not principal.is_admin:
        raise Refusal(f"Only '{holder}' or an admin may manage the tokens of '{holder}'.", holder)


def _future(expiry: Expiry, now: datetime) -> datetime:
    instant = now + expiry if isinstance(expiry, timedelta) else expiry
    if instant <= now:
        raise Invalid("The expiry has passed already. To end a token now, revoke it.")
    return instant


def _ceiling(caller: Caller, tx: Transaction, now: datetime) -> datetime | None:
    """When the caller's last token expires. They cannot give themselves longer."""
    if caller.principal.is_admin:
        return None
    own = tokens.of_user(tx, caller.principal.user_id)
    ends = [token.expires_at for token in own if token.state(now) == "active"]
    return None if None in ends else max(filter(None, ends), default=now)


def _within(expires_at: datetime, ceiling: datetime | None) -> datetime:
    if ceiling and expires_at > ceiling:
        raise Refusal(
            f"Your tokens end by {format_utc(ceiling)}. Only an admin can give you longer."
        )
    return expires_at


def _describe(token_id: int, expires_at: datetime | None) -> str:
    return f"token {token_id}, expires {format_utc(expires_at) if expires_at else 'never'}"
