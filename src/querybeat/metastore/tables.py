"""Every table. Runs have no foreign keys, whose checks would slow every burst."""

from datetime import timedelta

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
    text,
)

from querybeat.metastore import codecs
from querybeat.metastore.db.columns import Codec, Id, Instant, Json, Word, metadata
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.cluster import ClusterState
from querybeat.model.folders import FolderGrant
from querybeat.model.ledger import SlotState
from querybeat.model.rights import PolicyEntry, Rule
from querybeat.model.run import RunKind, RunState
from querybeat.model.schedule import ScheduleState
from querybeat.model.sheet import Progress, Setup, SheetState
from querybeat.model.user import TokenOrigin, UserKind
from querybeat.timing.durations import MICROSECOND

# A query uses a partial index only if it repeats the condition word for word, with no parameter.
CLAIMABLE = "state = 'queued' AND placed"
LEASED = "lease_until IS NOT NULL"
AT_WORK = f"{LEASED} AND lock_wait IS NULL"
UNSENT = "sent_at IS NULL"
TO_MEND = (
    "(outcome IN ('failed', 'lost') AND reason <> 'cancelled'"
    " OR reason = 'missed, which leaves a gap in its windows')"
)
BROKEN = "broken IS NOT NULL"
AUTO_DISABLED = "state = 'auto_disabled'"
ENABLED = "state = 'enabled'"
MANUAL = "kind = 'manual'"
UNPLACED = "NOT placed AND finished_at IS NULL AND probe_at IS NULL"
TROUBLED = "state IN ('failed', 'expired', 'lost')"
SKIPPED = "outcome = 'skipped'"
LONG_RUN = timedelta(minutes=5)
TOOK_LONG = f"finished_at - started_at >= {LONG_RUN // MICROSECOND}"


def partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


schedules = Table(
    "schedules",
    metadata,
    Column("id", Id, primary_key=True),
    Column("uuid", Text, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("name_key", Text),  # Case-folded. NULL once dropped, which frees the name.
    Column("owner", Text, nullable=False),
    Column("cluster", Text, nullable=False),  # Copied from the definition, for filters.
    Column("state", Word(ScheduleState), nullable=False),
    Column("state_reason", Text),
    Column("broken", Text),
    Column("version", Integer, nullable=False),
    Column("next_slot", Instant),
    Column("last_slot", Instant),
    Column("due_at", Instant),  # When the planner looks next.
    Column("blocked", Boolean, nullable=False),  # Work awaits a place, so an ending wakes it.
    Column("behind_since", Instant),  # Ever since, a due slot has had no place.
    Column("sequence", BigInteger, nullable=False),
    Column("failure_streak", Integer, nullable=False),
    Column("skips_left", Integer, nullable=False),
    Column("pruned_rerun", Integer, nullable=False),  # Numbers up to it may have a marker.
    Column("watched", Text),  # See `metastore.watching`.
    Column("deadline_slot", Instant),
    Column("deadline_at", Instant),
    Column("created_at", Instant, nullable=False),
    Column("updated_at", Instant, nullable=False),
    Index("schedules_name", "namespace", "name_key", unique=True),
    partial_index("schedules_broken", "id", where=BROKEN),
    partial_index("schedules_auto_disabled", "namespace", "id", where=AUTO_DISABLED),
    partial_index("schedules_owners", "namespace", "cluster", "owner", where=ENABLED),
    partial_index("schedules_due", "namespace", "due_at", where="due_at IS NOT NULL"),
    partial_index(
        "schedules_deadline", "namespace", "deadline_at", where="deadline_at IS NOT NULL"
    ),
    sqlite_autoincrement=True,
)

versions = Table(
    "schedule_versions",
    metadata,
    Column("schedule_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("definition", Text, nullable=False),
    Column("slots_after", Instant),  # The newest slot that earlier versions planned or skipped.
    Column("first_slot", Instant),  # The one that follows it, by this version.
    Column("renamed_from", Text),  # With the next, on a version that changed the schedule's name.
    Column("renamed_to", Text),
    # Its AFTER by today's names, if an upstream was renamed while runs of this version waited.
    Column("renamed_after", Json(codecs.NAMES)),
    Column("author", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
)

links = Table(
    "schedule_links",
    metadata,
    Column("upstream_id", BigInteger, primary_key=True),
    Column("schedule_id", BigInteger, primary_key=True),
    Index("schedule_links_schedule", "schedule_id"),
)

spans = Table(
    "slot_spans",
    metadata,
    Column("schedule_id", BigInteger, primary_key=True),
    Column("after_time", Instant, primary_key=True),
    Column("last_time", Instant, nullable=False),
    Column("outcome", Word(SlotState), nullable=False),
    Column("reason", Text, nullable=False),
    partial_index("slot_spans_to_mend", "schedule_id", "after_time", where=TO_MEND),
    partial_index("slot_spans_skipped", "last_time", "schedule_id", where=SKIPPED),
    sqlite_with_rowid=False,
)

runs = Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("kind", Word(RunKind), nullable=False),
    Column("state", Word(RunState), nullable=False),
    Column("owner", Text, nullable=False),
    Column("cluster", Text, nullable=False),
    Column("schedule_id", BigInteger),
    Column("version", Integer),
    Column("job", Text),  # Only a one-off command has its own.
    Column("uuid", Text),
    Column("nominal_time", Instant, nullable=False),
    Column("window_start", Instant, nullable=False),
    Column("window_end", Instant, nullable=False),
    Column("sequence", BigInteger),
    Column("rerun_number", Integer),
    Column("rerun_of", BigInteger),
    Column("backfill_id", BigInteger),
    Column("priority", Integer, nullable=False),
    Column("placed", Boolean, nullable=False),
    Column("claims", Integer, nullable=False, server_default="0"),
    Column("attempt", Integer, nullable=False),
    Column("attempt_open", Boolean, nullable=False, server_default=false()),
    Column("worked_ms", Integer, nullable=False, server_default="0"),
    Column("retries_used", Integer, nullable=False),
    Column("step", Integer, nullable=False),
    Column("covered", Boolean, nullable=False),
    Column("in_doubt", Boolean, nullable=False),
    Column("partly_committed", Boolean, nullable=False, server_default=false()),
    Column("unsent", Boolean, nullable=False, server_default=false()),
    Column("bookmark", Json(codecs.BOOKMARK)),  # A secret, so `Run` says only whether it has one.
    Column("takeovers", Integer, nullable=False, server_default="0"),
    Column("restored", Boolean, nullable=False, server_default=false()),
    Column("cancel_requested", Boolean, nullable=False),
    Column("node", Text),
    Column("lease_until", Instant),
    Column("lock_wait", Json(codecs.LOCK_WAIT)),
    Column("query_id", Text),
    Column("error", Text),
    Column("rendered", Json(codecs.RENDERED)),
    Column("inputs", Json(codecs.INPUTS)),
    Column("rows_written", BigInteger),
    Column("unchanged", Boolean, nullable=False, server_default=false()),
    Column("report", Json(codecs.REPORT)),
    Column("marked_done", Json(codecs.DONE_MARK)),
    Column("waited_for_inputs", BigInteger),  # See `metastore.waits` for these five.
    Column("waited_for_place", BigInteger),
    Column("waited_for_cluster", BigInteger),
    Column("wait_began_at", Instant),
    Column("closed_clock", BigInteger),  # Its cluster's, when it entered the queue.
    Column("probe_at", Instant),
    Column("created_at", Instant, nullable=False),
    Column("waiting_since", Instant),
    Column("queued_at", Instant),
    Column("ready_at", Instant),
    Column("started_at", Instant),
    Column("attempt_started_at", Instant),
    Column("reported_at", Instant),
    Column("finished_at", Instant),
    CheckConstraint(
        "(finished_at IS NULL) = (state IN ('waiting', 'queued', 'started', 'running'))",
        name="runs_finish_time",
    ),
    CheckConstraint(
        "(lease_until IS NOT NULL) = (state IN ('started', 'running'))", name="runs_lease"
    ),
    Index("runs_slot", "schedule_id", "nominal_time", "rerun_number", unique=True),
    Index("runs_history", "schedule_id", "id"),
    partial_index(
        "runs_claimable",
        *("namespace", "cluster", "owner", "priority", "ready_at", "id"),
        where=CLAIMABLE,
    ),
    partial_index("runs_leased", "namespace", "cluster", where=LEASED),
    partial_index("runs_placed", "schedule_id", where="placed"),
    partial_index("runs_unplaced", "schedule_id", "priority", "nominal_time", where=UNPLACED),
    partial_index("runs_probe", "namespace", "probe_at", where="probe_at IS NOT NULL"),
    partial_index("runs_finished", "namespace", "finished_at", where="finished_at IS NOT NULL"),
    partial_index("runs_troubled", "namespace", "finished_at", where=TROUBLED),
    partial_index("runs_long", "finished_at", "started_at", where=TOOK_LONG),
    partial_index("runs_manual", "schedule_id", "id", where=MANUAL),
    partial_index("runs_backfill", "backfill_id", where="backfill_id IS NOT NULL"),
    sqlite_autoincrement=True,
)

# Attempts that another followed. The latest is described by the run itself.
attempts = Table(
    "run_attempts",
    metadata,
    Column("run_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("state", Word(RunState), nullable=False),
    Column("node", Text),
    Column("query_id", Text),
    Column("error", Text),
    Column("started_at", Instant, nullable=False),
    Column("finished_at", Instant, nullable=False),
)

results = Table(
    "run_results",
    metadata,
    Column("run_id", BigInteger, primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("result", Json(codecs.RESULT), nullable=False),
)

# Rows that a live query has given, and that its engine would not give again after a takeover.
pages = Table(
    "run_pages",
    metadata,
    Column("run_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("page", Text, nullable=False),
)

logs = Table(
    "run_logs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run_id", BigInteger, nullable=False),
    Column("text", Text, nullable=False),
    Index("run_logs_run", "run_id", "id"),
)

# The bytes of each finished run's results and log, for as long as those are stored.
output_sizes = Table(
    "run_output_sizes",
    metadata,
    Column("id", Id, primary_key=True),  # In the order in which the runs ended.
    Column("run_id", BigInteger, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("schedule_id", BigInteger),
    Column("size", BigInteger, nullable=False),
    Index("output_sizes_run", "run_id"),
    Index("output_sizes_owner", "namespace", "owner", "id", "size"),
    Index("output_sizes_schedule", "schedule_id"),
    sqlite_autoincrement=True,
)

# Hive lists these among executions, so their ids come from the runs' own sequence.
auto_disables = Table(
    "auto_disables",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("schedule_id", BigInteger, nullable=False),
    Column("happened_at", Instant, nullable=False),
    Column("message", Text, nullable=False),
)

clusters = Table(
    "clusters",
    metadata,
    Column("namespace", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("engine", Text, nullable=False),
    Column("state", Word(ClusterState), nullable=False),
    Column("state_since", Instant, nullable=False),
    Column("paused", Boolean, nullable=False),
    Column("error", Text),
    Column("max_running", Integer),
    Column("size", Integer),
    Column("file_id", Text),
    Column("is_full", Boolean, nullable=False, server_default=false()),
    Column("closed_for", BigInteger, nullable=False, server_default="0"),  # See `metastore.waits`.
    Column("closed_since", Instant),
)

nodes = Table(
    "nodes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("executes", Boolean, nullable=False),
    Column("workers", Integer, nullable=False),
    Column("spare_workers", Integer, nullable=False, server_default="0"),
    Column("clusters", Json(codecs.NAMES), nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("alive_until", Instant, nullable=False),
)

# Statements that users have waited for long enough that other nodes should know of them.
live_statements = Table(
    "live_statements",
    metadata,
    Column("id", Text, primary_key=True),
    Column("node", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("door", Text, nullable=False),
    Column("cluster", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("cancelled_by", Text),
)

sheets = Table(
    "sheets",
    metadata,
    Column("number", Id, primary_key=True),  # In the order in which they began.
    Column("id", Text, nullable=False, unique=True),
    Column("namespace", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("node", Text, nullable=False),
    Column("state", Word(SheetState), nullable=False),
    Column("cancelled_by", Text),
    Column("started_at", Instant, nullable=False),
    Column("finished_at", Instant),
    Column("setup", Json(Codec(Setup)), nullable=False),
    Column("sql", Text, nullable=False),
    Column("progress", Json(Codec(Progress)), nullable=False),
    Column("error", Text),
    Index("sheets_owner", "owner", "number"),
    sqlite_autoincrement=True,
)

sheet_rows = Table(
    "sheet_rows",
    metadata,
    Column("id", Id, primary_key=True),
    Column("sheet_id", Text, ForeignKey(sheets.c.id, ondelete="CASCADE"), nullable=False),
    Column("statement", Integer, nullable=False),
    Column("batch", Integer, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("sheet_rows_place", "sheet_id", "statement", "batch", unique=True),
    sqlite_autoincrement=True,
)

channels = Table(
    "channels",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("name_key", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("service", Text, nullable=False),
    Column("fallback", Boolean, nullable=False),
    Column("fallback_user", Text),
    Column("failures", Integer, nullable=False),
    Column("last_error", Text),
    Column("last_sent_at", Instant),
    Column("courier", Text),  # The one that is delivering to it.
    Column("held_until", Instant),  # The end of that courier's lease, or of a back-off.
    Index("channels_name", "name_key", unique=True),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("channel_id", BigInteger, nullable=False),
    Column("alert", Json(Codec(Alert)), nullable=False),
    Column("kind", Word(AlertKind), nullable=False),  # Copied from the alert, for a digest's sums.
    Column("schedule_name", Text),  # Likewise.
    # Of an alert about a result. Retention keeps that run until the alert is sent.
    Column("schedule_id", BigInteger),
    Column("run_id", BigInteger),
    Column("for_digest", Boolean, nullable=False),
    Column("digest_id", BigInteger),  # The id of the entry that leads its digest.
    Column("attempts", Integer, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("due_at", Instant, nullable=False),
    Column("sent_at", Instant),
    partial_index("outbox_unsent", "channel_id", "due_at", where=UNSENT),
    partial_index("outbox_digest", "digest_id", where="digest_id IS NOT NULL"),
    partial_index("outbox_sent", "sent_at", where="sent_at IS NOT NULL"),
    sqlite_autoincrement=True,
)

row_states = Table(
    "row_states",
    metadata,
    Column("schedule_id", BigInteger, primary_key=True, autoincrement=False),
    Column("slot", Instant, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("run_id", BigInteger, nullable=False),
    Column("has_rows", Boolean, nullable=False),
    Column("told", Json(codecs.NAMES), nullable=False),
)

outages = Table(
    "cluster_outages",
    metadata,
    Column("namespace", Text, primary_key=True),
    Column("cluster", Text, primary_key=True),
    Column("channel_id", BigInteger, primary_key=True),
    Column("told_at", Instant, nullable=False),
    Column("late_slots", Integer, nullable=False),
)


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
    Column("max_running", Integer),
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

folders = Table(
    "folders",
    metadata,
    Column("location", Text, primary_key=True),
    Column("grants", Json(Codec(tuple[FolderGrant, ...])), nullable=False),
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
    Column("origin", Word(TokenOrigin)),  # Set if it is short-lived.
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


sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token_digest", Text, nullable=False),  # So that it ends with its token.
    Column("is_link", Boolean, nullable=False),  # It can only be traded for a sign-in, once.
    Column("expires_at", Instant, nullable=False),
)

provider_accounts = Table(
    "provider_accounts",
    metadata,
    Column("issuer", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("user_id", BigInteger, ForeignKey(users.c.id), nullable=False),
    Column("group_ids", Json(Codec(tuple[int, ...])), nullable=False),  # From the last sign-in.
)

login_approvals = Table(
    "login_approvals",
    metadata,
    Column("code", Text, primary_key=True),
    Column("token_digest", Text, nullable=False),  # Of the sign-in that approved it.
    Column("expires_at", Instant, nullable=False),
)


backfills = Table(
    "backfills",
    metadata,
    Column("id", Id, primary_key=True),
    Column("namespace", Text, nullable=False),
    Column("schedule_id", BigInteger),
    Column("author", Text, nullable=False),
    Column("words", Text, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("cancelled_at", Instant),
    sqlite_autoincrement=True,
)


keepers = Table(
    "cluster_keepers",
    metadata,
    Column("namespace", Text, primary_key=True),
    Column("cluster", Text, primary_key=True),
    Column("node", Text),
    Column("visited_at", Instant),
)

# What a backfill has yet to turn into runs. Any node may go on with it.
backfill_parts = Table(
    "backfill_parts",
    metadata,
    Column("id", Id, primary_key=True),
    Column("backfill_id", BigInteger, nullable=False),
    Column("schedule_id", BigInteger, nullable=False),
    Column("seen_run_id", BigInteger, nullable=False),
    Column("size", Integer, nullable=False),
    Column("reruns", Text, nullable=False),
    sqlite_autoincrement=True,
)

# Requests that came with an Idempotency-Key. `status` is NULL until the first is answered.
request_keys = Table(
    "request_keys",
    metadata,
    Column("user_name", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("node", Text, nullable=False),
    Column("status", Integer),
    Column("reply", LargeBinary),
    Column("created_at", Instant, nullable=False),
    Index("request_keys_age", "created_at"),
)
