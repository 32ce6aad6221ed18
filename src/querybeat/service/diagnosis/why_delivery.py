"""Where a schedule's results go, and whether they have arrived."""

from collections.abc import Iterator

from querybeat.access import Right
from querybeat.metastore import Transaction, outbox, row_states
from querybeat.model import advice
from querybeat.model.advice import Finding
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller
from querybeat.timing.durations import plural


def of_delivery(tx: Transaction, caller: Caller, schedule: Schedule) -> Iterator[Finding]:
    for channel, count, error in outbox.held_up_results(tx, schedule.id):
        text = f"Channel '{channel}' has yet to take {plural(count, 'result')}. {error}"
        yield Finding("undelivered", text, advice.command("channel", "test", channel))
    notification = schedule.definition.notification
    names = ", ".join(notification.channels)
    if notification.reports_each_run:
        yield Finding("delivery", f"It sends each result to {names}, as {notification.attach}.")
    if notification.on_rows:
        with_file = f", with the rows as {notification.attach}" if notification.attach else ""
        text = f"It tells {names} when its result has rows{with_file}, and when it clears."
        yield Finding("delivery", text)
        state = row_states.get(tx, schedule.id)
        if state and caller.principal.may(Right.READ_OUTPUT, schedule):
            code, found = ("has_rows", "had rows") if state.has_rows else ("no_rows", "was empty")
            text = f"The newest result, of run {state.run_id}, {found}."
            yield Finding(code, text, run_id=state.run_id)
