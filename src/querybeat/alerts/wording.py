"""The words of each alert and of a digest."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from querybeat.alerts.fitting import shorten
from querybeat.alerts.sending import Message, Tone
from querybeat.metastore.outbox import Tally
from querybeat.model.alert import Alert, AlertKind
from querybeat.sql.quoting import quote_name
from querybeat.timing.zones import zone_or_utc

DIGEST_TROUBLES = 20
DIGEST_SCHEDULES = 50
_TITLE_BYTES = 200  # Encoded, a mail's subject must fit a line of 998.
_DETAIL_CHARS = 1500
_DIGEST_DETAIL_CHARS = 200
_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_HEADLINES = {
    AlertKind.SUCCEEDED: ("{subject} succeeded", Tone.SUCCESS),
    AlertKind.FAILED: ("{subject} failed", Tone.FAILURE),
    AlertKind.LOST: ("{subject} lost a run", Tone.FAILURE),
    AlertKind.WARNED: ("{subject} did not pass a warn check", Tone.WARNING),
    AlertKind.LATE: ("{subject} is late", Tone.WARNING),
    AlertKind.GAP: ("{subject} skipped windows", Tone.FAILURE),
    AlertKind.BLOCKED: ("{subject} is blocked", Tone.WARNING),
    AlertKind.BROKEN: ("{subject} is broken", Tone.FAILURE),
    AlertKind.VIEW_BROKEN: ("A view is broken", Tone.FAILURE),
    AlertKind.AUTO_DISABLED: ("{subject} was disabled after repeated failures", Tone.FAILURE),
    AlertKind.CLUSTER_DOWN: ("Cluster {cluster} is down", Tone.FAILURE),
    AlertKind.CLUSTER_UP: ("Cluster {cluster} is back", Tone.SUCCESS),
    AlertKind.REPORT: ("Report from {name}: {rows}", Tone.INFO),
    AlertKind.ROWS: ("{subject} found {rows}", Tone.WARNING),
    AlertKind.CLEARED: ("{subject} is clear: no rows", Tone.SUCCESS),
}
_ADVICE = {
    AlertKind.LOST: (
        "The outcome is unknown: the work may or may not have been done. "
        "Check what the run should have written, and rerun it only if that is missing."
    ),
    AlertKind.WARNED: "The run succeeded all the same.",
    AlertKind.LATE: "The slot has not succeeded by its deadline.",
    AlertKind.ROWS: "A notice follows when the result is empty again.",
    AlertKind.BROKEN: "It does not run until its definition is mended.",
    AlertKind.VIEW_BROKEN: "Queries and rebuilds of it fail. Drop it, or create it again.",
    AlertKind.AUTO_DISABLED: (
        "Mend the cause, then enable it again:\nALTER SCHEDULED QUERY {quoted} ENABLE;"
    ),
    AlertKind.CLUSTER_DOWN: (
        "This is the only alert for the outage, however many schedules it holds up. "
        "A notice follows when the cluster is back."
    ),
}


def describe(alert: Alert, public_url: str, about_result: Sequence[str] = ()) -> Message:
    headline, tone = _HEADLINES[alert.kind]
    name = alert.schedule_name or ""
    subject = f"Schedule {name}" if name else "A command"
    headline = one_line(
        headline.format(subject=subject, name=name, cluster=alert.cluster, rows=_found(alert))
    )
    paragraphs = [
        f"{headline}.",
        _facts(alert),
        shorten(alert.detail or "", _DETAIL_CHARS),
        *about_result,
        _ADVICE.get(alert.kind, "").format(quoted=quote_name(name)),
        link(alert, public_url),
    ]
    return _message(headline, paragraphs, tone)


def digest(tallies: Sequence[Tally], troubles: Sequence[Alert], public_url: str) -> Message:
    totals: Counter[AlertKind] = Counter()
    by_schedule: dict[str, Counter[AlertKind]] = defaultdict(Counter)
    for tally in tallies:
        totals[tally.kind] += tally.count
        by_schedule[tally.schedule_name or "One-off commands"][tally.kind] += tally.count
    names = sorted(by_schedule, key=lambda name: (-_troubled(by_schedule[name]), name))
    lines = [f"{one_line(name)}: {_sums(by_schedule[name])}" for name in names[:DIGEST_SCHEDULES]]
    if len(names) > DIGEST_SCHEDULES:
        lines.append(f"Schedules not listed: {len(names) - DIGEST_SCHEDULES:,}")

    paragraphs = ["\n".join(lines), *(_digest_item(alert, public_url) for alert in troubles)]
    if _troubled(totals) > len(troubles):
        paragraphs.append(f"Failed or lost runs not listed: {_troubled(totals) - len(troubles):,}")
    if totals[AlertKind.LOST]:
        paragraphs.append(f"About a lost run. {_ADVICE[AlertKind.LOST]}")
    paragraphs.append(public_url)
    tone = Tone.FAILURE if _troubled(totals) else Tone.SUCCESS
    return _message(f"Daily digest: {_sums(totals)}", paragraphs, tone)


def trial(channel_name: str, user: str, public_url: str) -> Message:
    text = f"{user} sent this to test the channel {channel_name}."
    return _message("Test message", [text, public_url], Tone.INFO)


def outage_summary(since: datetime, until: datetime, late_slots: int) -> str:
    summary = f"The outage lasted from {_moment(since, 'UTC')} to {_moment(until, 'UTC')}."
    if late_slots:
        summary += f"\nSlots that passed their deadline meanwhile: {late_slots:,}"
    return summary


def rows(count: int) -> str:
    return {0: "no rows", 1: "1 row"}.get(count, f"{count:,} rows")


def _found(alert: Alert) -> str:
    if alert.summary is None or alert.summary.rows is None:
        return "no result"
    if alert.summary.cut:
        return f"more than {alert.summary.rows:,} rows (cut)"
    return rows(alert.summary.rows)


def _message(headline: str, paragraphs: Sequence[str], tone: Tone) -> Message:
    """The last paragraph is the link."""
    body = "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
    return Message(f"[Querybeat] {_title(headline)}", _CONTROLS.sub("", body), tone, paragraphs[-1])


def _title(headline: str) -> str:
    title = headline.replace("=?", "= ?")  # A mail reader would decode what follows `=?`.
    chars = _TITLE_BYTES
    while len(shorten(title, chars).encode()) > _TITLE_BYTES:
        chars -= 10
    return shorten(title, chars)


def _facts(alert: Alert) -> str:
    facts = {
        "Schedule": alert.schedule_name if alert.kind is AlertKind.CLUSTER_DOWN else None,
        "Slot": alert.nominal_time and _moment(alert.nominal_time, alert.time_zone),
        "Run": alert.run_id,
        "Owner": alert.owner,
        "Cluster": None if alert.kind is AlertKind.CLUSTER_UP else alert.cluster,
    }
    return "\n".join(one_line(f"{label}: {fact}") for label, fact in facts.items() if fact)


def _digest_item(alert: Alert, public_url: str) -> str:
    heading = f"{alert.schedule_name or 'A command'}: {alert.kind}"
    if alert.nominal_time:
        heading += f", slot {_moment(alert.nominal_time, alert.time_zone)}"
    detail = shorten(alert.detail or "", _DIGEST_DETAIL_CHARS)
    lines = [heading, detail, link(alert, public_url)]
    return "\n".join(one_line(line) for line in lines if line)


def link(alert: Alert, public_url: str) -> str:
    base = public_url.rstrip("/")
    if alert.run_id is not None:
        return f"{base}/runs/{alert.run_id}"
    if alert.schedule_id is not None:
        return f"{base}/schedules/{alert.schedule_id}"
    return public_url


def _sums(counts: Counter[AlertKind]) -> str:
    kinds = (AlertKind.FAILED, AlertKind.LOST, AlertKind.WARNED, AlertKind.SUCCEEDED)
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds if counts[kind])


def _troubled(counts: Counter[AlertKind]) -> int:
    return counts.total() - counts[AlertKind.SUCCEEDED]


def _moment(instant: datetime, zone_name: str) -> str:
    """With the abbreviation, which tells the two passes of a repeated hour apart."""
    zone = zone_or_utc(zone_name)
    text = f"{instant.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"
    return text if zone.key == "UTC" else f"{text} ({zone.key})"


def one_line(text: str) -> str:
    return _CONTROLS.sub("", " ".join(text.split()))
