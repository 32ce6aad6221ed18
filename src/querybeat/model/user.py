"""Users belong to groups, groups hold roles, and roles are made of rules."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from querybeat.model.rights import Rule

ADMIN = "admin"
# Each of these names both a built-in group and the role that it holds.
SYSTEM_ADMIN = "system-admin"
SYSTEM_USER = "system-user"


class UserKind(StrEnum):
    REGULAR = "regular"
    SERVICE = "service"


@dataclass(frozen=True, slots=True, kw_only=True)
class User:
    """Never renamed or deleted, so the name is safe to store as an owner."""

    id: int
    name: str
    email: str | None
    kind: UserKind
    disabled: bool
    created_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    id: int
    name: str
    member_ids: frozenset[int]
    role_ids: frozenset[int]

    @property
    def built_in(self) -> bool:
        return self.name in (SYSTEM_ADMIN, SYSTEM_USER)


@dataclass(frozen=True, slots=True, kw_only=True)
class Role:
    id: int
    name: str
    rules: tuple[Rule, ...]

    @property
    def built_in(self) -> bool:
        return self.name in (SYSTEM_ADMIN, SYSTEM_USER)


@dataclass(frozen=True, slots=True, kw_only=True)
class Token:
    """What is known of a token. Its text is shown once and never stored."""

    id: int
    user: str
    label: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None

    def state(self, now: datetime) -> str:
        if self.revoked_at:
            return "revoked"
        if self.expires_at and self.expires_at <= now:
            return "expired"
        return "active"
