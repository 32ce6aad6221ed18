"""The token in each of the console's forms, which says to whom the form was given."""

import hmac
import re
from dataclasses import dataclass

from querybeat.metastore import tokens
from querybeat.service.caller import Caller
from querybeat.service.node import Node


@dataclass(frozen=True, slots=True)
class Sender:
    """To whom a form was given."""

    user_name: str
    browser: str


def make(caller: Caller, browser: str) -> str:
    """Shows whose a form is, even once the sign-in has ended. It opens nothing by itself."""
    return f"{caller.principal.user_id}.{browser}.{_seal(caller.digest or '', browser)}"


def sender_of(node: Node, form_token: str) -> Sender | None:
    parts = re.fullmatch(r"([0-9]{1,18})\.([0-9a-f]+)\.([0-9a-f]+)", form_token)
    if parts is None:
        return None
    user_id, browser, seal = parts.groups()
    with node.store.read() as tx:
        theirs = tokens.digests_of(tx, int(user_id))
    for digest, token in theirs.items():
        if hmac.compare_digest(seal, _seal(digest, browser)):
            return Sender(token.user, browser)
    return None


def _seal(digest: str, browser: str) -> str:
    return hmac.new(digest.encode(), f"form:{browser}".encode(), "sha256").hexdigest()
