"""What `attach` and `notify_on = 'rows'` need: a result, a channel, and a reader's choice."""

from collections.abc import Iterator
from contextlib import suppress

from querybeat.access import Principal, Right
from querybeat.access.principal import Refusal, Target
from querybeat.errors import Denied, Invalid
from querybeat.metastore import Transaction, channels, outbox
from querybeat.model.command import Step
from querybeat.model.definition import Definition, Notification
from querybeat.model.schedule import Schedule
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import read_statements

_GIVE_NO_TABLE = {"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP", "TRUNCATE"}
_ASK_FOR_ONE = (" RETURNING ", " OUTPUT ")


def check(definition: Definition) -> None:
    """Refuses what could have no effect."""
    notification = definition.notification
    if not notification.shares_results:
        return
    field = "attach" if notification.attach else "notify_on"
    option = "attach" if notification.attach else "notify_on = 'rows'"
    if not notification.channels:
        raise Invalid(
            f"{option} needs a channel to send to. Name one in notify, or remove the option.",
            field=field,
        )
    if _gives_no_table(definition.steps[-1]):
        raise Invalid(
            f"{option} needs a result, and the command's last statement gives none. "
            "End it with a SELECT, or remove the option.",
            field=field,
        )
    has_outcomes = notification.on_failure or notification.on_success
    if notification.digest_at is not None and not has_outcomes:
        raise Invalid(
            "digest_at would hold nothing, since results never wait for a digest. "
            "Add 'failure' or 'success' to notify_on, or remove digest_at.",
            field="digest_at",
        )


def notices(definition: Definition, before: Schedule | None) -> Iterator[str]:
    notification = definition.notification
    is_new = before is None or before.definition.notification != notification
    if not (is_new and notification.shares_results):
        return
    if notification.digest_at is not None:
        yield "Results are sent at once. Only failures and successes wait for digest_at."
    if not notification.on_failure:
        yield "A run that fails will send nothing. Add 'failure' to notify_on to hear of it."


def _gives_no_table(step: Step) -> bool:
    """False when in doubt. The message of a run then says if there was none."""
    if step.is_load:
        return True
    if step.is_process:
        return False
    with suppress(Invalid):
        for last in read_statements(step.text, Quoting.HIVE)[-1:]:
            code = " ".join(last.code.split())
            return last.keyword in _GIVE_NO_TABLE and not any(w in code for w in _ASK_FOR_ONE)
    return False


def require_reader(
    principal: Principal,
    new: Notification,
    before: Schedule | None,
    after: Target,
    *,
    is_new_work: bool,
) -> None:
    """Whoever may alter a schedule may have it send less. More, or other rows, takes a reader."""
    old = before.definition.notification if before else Notification()
    if new.shares_more_than(old) or (new.shares_results and is_new_work):
        _require_output(principal, after, "That changes which results are sent, or to whom.")


def require_reader_of_channel(tx: Transaction, principal: Principal, name: str) -> None:
    """Whoever says where a channel leads chooses who gets the results that go through it."""
    if principal.is_admin:
        return
    for schedule in (*channels.schedules_sharing_with(tx, name), *outbox.unsent_results(tx, name)):
        _require_output(principal, schedule, f"Channel '{name}' carries a schedule's results.")


def _require_output(principal: Principal, schedule: Target, reason: str) -> None:
    try:
        principal.require(Right.READ_OUTPUT, schedule)
    except Denied as error:
        raise Refusal(f"{reason} {error}", schedule.name) from None
