"""Decides who is told what, inside the transaction that records the outcome."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta

from sqlalchemy import Connection

from querybeat import limits
from querybeat.alerts import wording
from querybeat.limits import storable
from querybeat.metastore import channels, outbox
from querybeat.metastore.outbox import OutageKey, Posting
from querybeat.model.alert import ABOUT_RESULTS, Alert, AlertKind
from querybeat.model.channel import Channel, name_key
from querybeat.model.definition import Notification
from querybeat.timing.zones import to_instant, zone_or_utc

_UNCONDITIONAL = {
    AlertKind.BROKEN,
    AlertKind.VIEW_BROKEN,
    AlertKind.AUTO_DISABLED,
    AlertKind.LATE,
    AlertKind.GAP,
    AlertKind.BLOCKED,
}
_FOR_DIGEST = {AlertKind.SUCCEEDED, AlertKind.FAILED, AlertKind.LOST, AlertKind.WARNED}
_FOR_FALLBACK = _UNCONDITIONAL | {AlertKind.LOST, AlertKind.CLUSTER_DOWN}
_OF_OUTAGES = {AlertKind.CLUSTER_DOWN, AlertKind.LATE}


def post(tx: Connection, alerts: Sequence[Alert], now: datetime) -> None:
    """Makes no query unless some alert may have a recipient."""
    wanted = [alert for alert in alerts if _is_wanted(alert)]
    if not wanted:
        return
    known = {name_key(channel.name): channel for channel in channels.all(tx)}
    postings = []
    by_outage: dict[OutageKey, list[Posting]] = defaultdict(list)
    for alert in wanted:
        for posting in _address(alert, known, now):
            if alert.cluster and alert.kind in _OF_OUTAGES:
                by_outage[OutageKey(alert.namespace, alert.cluster, posting.channel_id)].append(
                    posting
                )
            else:
                postings.append(posting)
    # In one order on every node, so that two nodes cannot deadlock on the outages' rows.
    for key, group in sorted(by_outage.items()):
        postings += _fold_into_outage(tx, key, group, now)
    outbox.add(tx, postings, now)


def post_recovery(tx: Connection, namespace: str, cluster: str, now: datetime) -> None:
    """Tell the channels that heard of the outage. With no outage open, nothing happens."""
    postings = []
    for outage in outbox.close_outage(tx, namespace, cluster):
        alert = Alert(
            kind=AlertKind.CLUSTER_UP,
            notification=Notification(),
            cluster=cluster,
            detail=wording.outage_summary(outage.told_at, now, outage.late_slots),
        )
        postings.append(Posting(outage.channel_id, alert))
    outbox.add(tx, postings, now)


def _is_wanted(alert: Alert) -> bool:
    notification = alert.notification
    if not notification.channels:
        return _may_fall_back(alert)
    if alert.kind in ABOUT_RESULTS:
        return True
    if alert.kind is AlertKind.SUCCEEDED:
        return notification.on_success
    return notification.on_failure or alert.kind in _UNCONDITIONAL


def _may_fall_back(alert: Alert) -> bool:
    is_one_off = alert.kind is AlertKind.LOST and alert.schedule_id is None
    return alert.kind in _FOR_FALLBACK and not is_one_off


def _address(alert: Alert, known: dict[str, Channel], now: datetime) -> list[Posting]:
    keys = {name_key(name) for name in alert.notification.channels}
    recipients = [known[key] for key in sorted(keys & known.keys())]
    digest_at = None
    if not recipients and _may_fall_back(alert):
        recipients = [each for each in known.values() if each.stands_in_for(alert.owner)]
    elif alert.kind in _FOR_DIGEST and alert.notification.digest_at is not None:
        digest_at = _next_digest(alert.notification.digest_at, alert.time_zone, now)
    detail = alert.detail and storable(alert.detail[: limits.ERROR_CHARS])
    stored = replace(alert, notification=Notification(), detail=detail)
    return [Posting(channel.id, stored, digest_at) for channel in recipients]


def _next_digest(clock: time, zone_name: str, now: datetime) -> datetime:
    zone = zone_or_utc(zone_name)
    local = datetime.combine(now.astimezone(zone).date(), clock)
    while (instant := to_instant(local, zone)) <= now:
        local += timedelta(days=1)
    return instant


def _fold_into_outage(
    tx: Connection, key: OutageKey, group: list[Posting], now: datetime
) -> list[Posting]:
    """What remains to be sent, given that a channel hears of an outage once."""
    down = [posting for posting in group if posting.alert.kind is AlertKind.CLUSTER_DOWN]
    late = [posting for posting in group if posting.alert.kind is AlertKind.LATE]
    news = []
    if down and outbox.open_outage(tx, key, now):
        news.append(down[0])
    if late and not outbox.count_late(tx, key, len(late)):
        news += late
    return news
