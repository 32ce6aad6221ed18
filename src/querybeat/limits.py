"""Every stated limit. Each is well above what real schedules need."""

from querybeat.errors import Invalid

MAX_ID = 2**63 - 1
BODY_BYTES = 4 * 1024 * 1024
STATEMENT_CHARS = 1024 * 1024
NESTING = 64
NAME_CHARS = 255
NOTE_CHARS = 2000
MACROS = 100
MACRO_CHARS = 4000
STEPS = 100
CHECKS = 100  # Also the tables of `when_changed`.
CHECK_ROWS = 1000  # A check's bad rows are counted up to here.
CHECK_SAMPLES = 5
INPUTS = 100
INPUT_INSTANCES = 10_000
UPSTREAMS = 100
PREVIEW_SLOTS = 1000
PAGE_SIZE = 100
BACKFILL_SLOTS = 100_000
CONCURRENCY = 1000
WAITING_SLOTS = 1000  # Of one schedule, where later slots may pass them.
RETRIES = 3
INTERRUPTIONS = 20  # A command that takes its node or its engine down must not do so for ever.
TAKEOVER_SECONDS = 15 * 60  # How long a live query waits for a node that has its cluster.
LOCK_WAITERS = 200  # For each owner. Each has a thread, so any more keep their workers.
CROWDED_SECONDS = 5  # How long a statement tries again while another has the warehouse's memory.
SPILL_BYTES = 20 * 1024**3  # Unless `spill_limit` is set.
TIMEOUT_SECONDS = 36 * 3600
DURATION_DAYS = 366
RESULT_ROWS = 100_000
RESULT_BYTES = 20 * 1024 * 1024
RESULT_ITEMS = 2_000_000  # In one array or map of the embedded warehouse's answer.
MADE_TEXT_BYTES = 64_000_000  # From repeat, space, lpad or rpad, which `memory_limit` misses.
ATTACHMENT_BYTES = 7_000_000  # Encoded, it fits Postfix's default limit of 10,240,000.
WORKBOOK_CELLS = 1_000_000  # A workbook is built in memory. This also keeps within Excel's rows.
LOAD_ROW_BYTES = 32 * 1024 * 1024
STREAM_BATCH_ROWS = 5000
STREAM_BATCH_BYTES = 1024 * 1024
KEPT_REPLY_BYTES = 1024 * 1024  # Compressed, under an Idempotency-Key.
SHEETS = 100  # In one user's history of the worksheet.
SHEET_ANSWERS = 20  # The last of one script.
SHEET_BYTES = 50 * 1024 * 1024  # Of one user's results there, compressed.
SHEET_SETTINGS = 100
LOG_CHARS = 1024 * 1024
ERROR_CHARS = 8000
RULES = 200
NAMES_IN_A_LIST = 10_000
HIVE_CONNECTIONS = 200  # This and the next two are for each user, on each node.
HIVE_SESSIONS = 100
HIVE_OPERATIONS = 200
HIVE_STRANGERS = 100  # Connections that have not logged in yet.
HIVE_LOGIN_SECONDS = 30
HIVE_CONTAINER_ITEMS = 1000
HIVE_PAGE_ROWS = 10_000


def check(amount: float, limit: int, what: str, *, field: str | None = None) -> None:
    """Refuse an amount past its limit. `what` is a plural, such as "macros"."""
    if amount > limit:
        raise Invalid(f"Too many {what}: {amount:,}. The limit is {limit:,}.", field=field)


def abridged(line: str, most_chars: int) -> str:
    return line if len(line) <= most_chars else line[: most_chars - 3] + "..."


def storable(text: str) -> str:
    """Engines and programs can print what PostgreSQL refuses: NUL and half a surrogate pair."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")
