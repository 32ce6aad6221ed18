"""What can be granted, and the two ways to grant it: a role's rules and a schedule's policy."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Right(StrEnum):
    # On a schedule.
    READ = "read"
    CREATE = "create"
    ALTER = "alter"
    EXECUTE = "execute"
    DROP = "drop"
    READ_OUTPUT = "read_output"
    CLONE = "clone"
    MANAGE = "manage"
    IMPERSONATE = "impersonate"
    # On another user's one-off commands.
    READ_COMMAND = "read_command"
    CANCEL_COMMAND = "cancel_command"
    # General.
    SUBMIT_COMMAND = "submit_command"
    USE_CLUSTER = "use_cluster"
    RUN_PROCESS = "run_process"
    USE_DUCKDB = "use_duckdb"
    MANAGE_CHANNELS = "manage_channels"
    MANAGE_CLUSTERS = "manage_clusters"
    READ_USERS = "read_users"
    MANAGE_USERS = "manage_users"
    READ_AUDIT = "read_audit"
    READ_METRICS = "read_metrics"
    BACKUP = "backup"
    ADMIN = "admin"

    @property
    def words(self) -> str:
        """Completes "may ...". A right on a schedule is followed by the schedule."""
        return _WORDS[self]


_WORDS = {
    Right.READ: "read",
    Right.CREATE: "create",
    Right.ALTER: "change",
    Right.EXECUTE: "start or cancel runs of",
    Right.DROP: "drop",
    Right.READ_OUTPUT: "read the results and logs of",
    Right.CLONE: "duplicate",
    Right.MANAGE: "change the policy or owner of",
    Right.IMPERSONATE: "act as another user in",
    Right.READ_COMMAND: "read other users' one-off commands",
    Right.CANCEL_COMMAND: "cancel other users' one-off commands",
    Right.SUBMIT_COMMAND: "run one-off commands",
    Right.USE_CLUSTER: "use clusters",
    Right.RUN_PROCESS: "run shell, Spark, Hadoop or Pig programs",
    Right.USE_DUCKDB: "use the duckdb dialect",
    Right.MANAGE_CHANNELS: "manage notification channels",
    Right.MANAGE_CLUSTERS: "manage clusters",
    Right.READ_USERS: "list users, groups and roles",
    Right.MANAGE_USERS: "manage users, groups and roles",
    Right.READ_AUDIT: "read the audit log",
    Right.READ_METRICS: "read metrics",
    Right.BACKUP: "make backups",
    Right.ADMIN: "do what is kept for admins",
}

# An owner holds these, and may share them in the schedule's policy.
POLICY_RIGHTS = frozenset(
    {
        Right.READ,
        Right.ALTER,
        Right.EXECUTE,
        Right.DROP,
        Right.READ_OUTPUT,
        Right.CLONE,
        Right.MANAGE,
    }
)
SCHEDULE_RIGHTS = POLICY_RIGHTS | {Right.CREATE, Right.IMPERSONATE}
# A rule can narrow these to what certain users own.
OWNED_RIGHTS = POLICY_RIGHTS | {Right.IMPERSONATE, Right.READ_COMMAND, Right.CANCEL_COMMAND}


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """One line of a role."""

    rights: frozenset[Right]
    allow: bool = True
    owners: tuple[str, ...] = ()  # Narrows `OWNED_RIGHTS`. Empty means everyone's.
    clusters: tuple[str, ...] = ()  # Narrows `USE_CLUSTER`. Empty means all.
    echo: dict[str, Any] = field(default_factory=dict, compare=False)  # See `Job.echo`.

    def scope(self, right: Right) -> tuple[str, ...]:
        """The owners or clusters to which this right is narrowed."""
        if right is Right.USE_CLUSTER:
            return self.clusters
        return self.owners if right in OWNED_RIGHTS else ()

    @property
    def words(self) -> str:
        rights = "everything" if Right.ADMIN in self.rights else ", ".join(sorted(self.rights))
        text = f"{'allow' if self.allow else 'deny'} {rights or 'nothing'}"
        if self.owners:
            text += f" (owners: {', '.join(self.owners)})"
        if self.clusters:
            text += f" (clusters: {', '.join(self.clusters)})"
        return text


@dataclass(frozen=True, slots=True, kw_only=True)
class PolicyEntry:
    """One line of a schedule's policy. With no user and no group, it is for everyone."""

    rights: frozenset[Right]
    allow: bool = True
    user_ids: tuple[int, ...] = ()
    group_ids: tuple[int, ...] = ()
    echo: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def for_everyone(self) -> bool:
        return not self.user_ids and not self.group_ids
