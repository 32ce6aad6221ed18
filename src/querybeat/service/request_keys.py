"""A request that is sent again under the same key acts once, and gets the first answer.

The key is claimed before the act and answered after it, each in a transaction of its own. If the
node dies in between, the key stays claimed: the outcome is unknown, and nothing is repeated.
"""

import hashlib
import json
import secrets
import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from querybeat import limits
from querybeat.access.tokens import token_digest
from querybeat.engines.protocol import UnknownOutcome
from querybeat.errors import CommitInDoubt, Conflict, Invalid, Unavailable
from querybeat.metastore import request_keys
from querybeat.metastore.db import commits
from querybeat.service.caller import Caller

HEADER = "Idempotency-Key"

_NEW_TOKEN = "auth_token"  # The one field of any reply that holds a secret.
_TOKEN_WITHHELD = (
    "The new token is shown only to the token that first asked for it. "
    "If you do not have it, revoke it and make another."
)


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    body: bytes | None  # JSON. None for a stream or a file, which is not kept.


class KeyedRequest:
    """`content` is all that makes two requests the same. `token` is the one that it came with."""

    def __init__(self, caller: Caller, token: str, key: str, content: bytes) -> None:
        if not 0 < len(key) <= limits.NAME_CHARS:
            raise Invalid(
                f"{HEADER} must have 1 to {limits.NAME_CHARS} characters. Send a UUID.",
                field=HEADER,
            )
        self._caller = caller
        self._token = token.strip()
        self._claim = request_keys.KeyClaim(
            user_name=caller.principal.name,
            key=key,
            fingerprint=hashlib.sha256(caller.namespace.encode() + b"\0" + content).hexdigest(),
            node=caller.node.context.node,
            created_at=caller.now(),
        )
        self.may_hold_key = False  # If so, `finish` must follow, or repeats would wait for ever.

    def claim(self) -> bool:
        """Whether this request is the first, and so the one to act."""
        try:
            with self._caller.store.write() as tx:
                is_first = request_keys.claim(tx, self._claim)
        except CommitInDoubt as error:
            self.may_hold_key = True
            raise Unavailable("The metastore went away. Nothing was done, so try again.") from error
        self.may_hold_key = is_first
        return is_first

    def acting(self) -> AbstractContextManager[commits.Commits]:
        """Counts the act's commits. After one, an outage no longer means that nothing was done."""
        return commits.counted()

    def finish(self, answer: Answer | None) -> None:
        """None frees the key, after a request that had no effect. Safe to repeat."""
        reply = _pack(answer.body, self._token) if answer and answer.body else None
        with self._caller.store.write() as tx:
            if answer:
                request_keys.answer(tx, self._claim, answer.status, reply)
            else:
                request_keys.release(tx, self._claim)
        self.may_hold_key = False

    def first_answer(self) -> Answer | None:
        """None while the first request is under way, or once it has freed the key."""
        with self._caller.store.read() as tx:
            first = request_keys.first_request(tx, self._claim.user_name, self._claim.key)
        if first is None:
            return None
        if first.fingerprint != self._claim.fingerprint:
            raise Invalid(
                f"This {HEADER} was used for a request with another method, path or body. "
                "Send a new key with each new request.",
                field=HEADER,
            )
        if first.status is None:
            if self._is_under_way(first):
                return None
            raise UnknownOutcome(
                "The node that took this request stopped before it answered, so its outcome is "
                "unknown. It was not repeated. Check what took effect before you send it anew."
            )
        if first.reply is None:
            raise Conflict(
                f"This request was answered with status {first.status}, and was not repeated. "
                "That answer was not kept, as it was large, a stream or a file."
            )
        return Answer(first.status, _unpack(first.reply, self._token))

    def _is_under_way(self, first: request_keys.FirstRequest) -> bool:
        if first.node == self._claim.node:
            return True
        return first.node_alive_until is not None and first.node_alive_until >= self._caller.now()


def _pack(body: bytes, token: str) -> bytes | None:
    """A line with any new token, masked, and then the body without it. None if too large."""
    masked = None
    reply = json.loads(body) if _NEW_TOKEN.encode() in body else None
    if isinstance(reply, dict) and reply.get(_NEW_TOKEN):
        salt = secrets.token_hex(16)
        text = _mask(reply[_NEW_TOKEN].encode(), token, salt).hex()
        masked = {"text": text, "salt": salt, "for": token_digest(token)}
        body = _compact(reply | {_NEW_TOKEN: None})
    packed = zlib.compress(_compact(masked) + b"\n" + body, level=1)
    return packed if len(packed) <= limits.KEPT_REPLY_BYTES else None


def _unpack(packed: bytes, token: str) -> bytes:
    first_line, _, body = zlib.decompress(packed).partition(b"\n")
    masked = json.loads(first_line)
    if masked is None:
        return body
    reply = json.loads(body)
    if masked["for"] == token_digest(token):
        reply[_NEW_TOKEN] = _mask(bytes.fromhex(masked["text"]), token, masked["salt"]).decode()
    else:
        reply["warnings"] = [*reply.get("warnings", ()), _TOKEN_WITHHELD]
    return _compact(reply)


def _mask(secret: bytes, token: str, salt: str) -> bytes:
    """Masks and unmasks. The pad comes from the caller's token, which the metastore never holds."""
    pad = hashlib.shake_256(f"{token}:{salt}".encode()).digest(len(secret))
    return bytes(a ^ b for a, b in zip(secret, pad, strict=True))


def _compact(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
