"""The tables of identities, rights and the audit log. An id is never used twice."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Table, Text

from querybeat.metastore.schema import Codec, Id, Instant, Json, Word, metadata
from querybeat.model.rights import PolicyEntry, Rule
from querybeat.model.user import UserKind

# One row. Every change of users, groups, roles or policies counts it up, and so takes its lock.
generation = Table(
    "access_generation",
    metadata,
    Column("id", Id, primary_key=True),
    Column("number", BigInteger, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("name_key", Text, nullable=False),  # Case-folded.
    Column("email", Text),
    Column("kind", Word(UserKind), nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("created_at", Instant, nullable=False),
    Index("users_name", "name_key", unique=True),
    sqlite_autoincrement=True,
)

groups = Table(
    "user_groups",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    sqlite_autoincrement=True,
)

roles = Table(
    "roles",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("rules", Json(Codec(tuple[Rule, ...])), nullable=False),
    sqlite_autoincrement=True,
)

members = Table(
    "group_members",
    metadata,
    Column("group_id", BigInteger, ForeignKey(groups.c.id, ondelete="CASCADE"), primary_key=True),
    Column("user_id", BigInteger, ForeignKey(users.c.id), primary_key=True),
)

group_roles = Table(
    "group_roles",
    metadata,
    Column("group_id", BigInteger, ForeignKey(groups.c.id, ondelete="CASCADE"), primary_key=True),
    Column("role_id", BigInteger, ForeignKey(roles.c.id, ondelete="CASCADE"), primary_key=True),
)

policies = Table(
    "schedule_policies",
    metadata,
    Column("schedule_id", BigInteger, primary_key=True, autoincrement=False),
    Column("entries", Json(Codec(tuple[PolicyEntry, ...])), nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Id, primary_key=True),
    Column("user_id", BigInteger, ForeignKey(users.c.id), nullable=False),
    Column("digest", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant),
    Column("revoked_at", Instant),
    Index("tokens_digest", "digest", unique=True),
    Index("tokens_user", "user_id"),
    sqlite_autoincrement=True,
)

audit_log = Table(
    "audit_log",
    metadata,
    Column("id", Id, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("user_name", Text, nullable=False),
    Column("door", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("refused", Boolean, nullable=False),
    Index("audit_log_at", "at"),
    sqlite_autoincrement=True,
)
