"""Tokens, folders that are given away, and the audit log."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from querybeat.client.replies import Reply, Routes
from querybeat.client.rest import Time, time_text


class Token(Reply):
    id: int
    user: str
    label: str
    state: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewToken(Token):
    @property
    def auth_token(self) -> str:
        """No field, so that printing or logging the reply does not show it."""
        return str(self.raw["auth_token"])


class Tokens(Routes):
    """`expires` is a time, or a duration such as "90 days"."""

    def search(self, user: str | None = None, *, everyone: bool = False) -> Iterator[Token]:
        found = self._rest.every("tokens", "tokens", user=user, everyone=everyone)
        return map(Token.model_validate, found)

    def add(
        self, user: str | None = None, *, label: str = "", expires: Time | None = None
    ) -> NewToken:
        body = {"user": user, "label": label, "expires": time_text(expires)}
        return NewToken.model_validate(self._rest.post("tokens", body))

    def expire(self, token_id: int, expires: Time) -> Token:
        reply = self._rest.put(f"tokens/{token_id}", {"expires": time_text(expires)})
        return Token.model_validate(reply)

    def revoke(self, token_id: int) -> Token:
        return Token.model_validate(self._rest.delete(f"tokens/{token_id}"))


class Grant(Reply):
    right: str
    kind: str  # user, group or everyone.
    name: str | None


class Folder(Reply):
    location: str
    grants: list[Grant]


class Folders(Routes):
    def all(self) -> list[Folder]:
        return list(map(Folder.model_validate, self._rest.get("folders")["folders"]))

    def grant(
        self,
        location: str,
        rights: Sequence[str] | None = None,
        *,
        users: Sequence[str] = (),
        groups: Sequence[str] = (),
        everyone: bool = False,
    ) -> Folder:
        return self._change("grant", location, rights, users, groups, everyone)

    def revoke(
        self,
        location: str,
        rights: Sequence[str] | None = None,
        *,
        users: Sequence[str] = (),
        groups: Sequence[str] = (),
        everyone: bool = False,
    ) -> Folder:
        return self._change("revoke", location, rights, users, groups, everyone)

    def clear(self, location: str) -> str:
        """As if it had never been given. Answers with its full location."""
        return str(self._rest.put("folders/clear", {"location": location})["location"])

    def _change(
        self,
        verb: str,
        location: str,
        rights: Sequence[str] | None,
        users: Sequence[str],
        groups: Sequence[str],
        everyone: bool,
    ) -> Folder:
        to_whom = {"users": users, "groups": groups, "everyone": everyone}
        body = {"location": location, "rights": rights, **to_whom}
        return Folder.model_validate(self._rest.put(f"folders/{verb}", body))


class AuditEntry(Reply):
    id: int
    at: datetime
    user: str
    door: str
    action: str
    target: str
    detail: str
    refused: bool


class Audit(Routes):
    def search(
        self,
        *,
        user: str | None = None,
        action: str | None = None,
        target: str | None = None,
        door: str | None = None,
        refused: bool | None = None,
        since: Time | None = None,
        limit: int | None = None,
    ) -> Iterator[AuditEntry]:
        """Newest first. `since` is a time, or a duration such as "2 days"."""
        filters = {"user": user, "action": action, "target": target, "door": door}
        found = self._rest.newest_first(
            "audit", "entries", limit, "limit", refused=refused, since=time_text(since), **filters
        )
        return map(AuditEntry.model_validate, found)
