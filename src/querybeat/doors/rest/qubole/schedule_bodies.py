"""What a client says about a schedule. In an edit, whatever it leaves out stays as it is."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from querybeat.doors.rest.qubole.command_bodies import CommandFields, KnownType
from querybeat.doors.rest.qubole.dependencies import DependencyInfo
from querybeat.doors.rest.qubole.load_fields import LoadFields
from querybeat.doors.rest.qubole.macros import Macros
from querybeat.doors.rest.qubole.notifications import Attach, Events, Notify
from querybeat.doors.rest.qubole.values import Amount, CommaList, Remembered, Whole
from querybeat.doors.rest.shapes import Json
from querybeat.model.command import Dialect
from querybeat.model.definition import CatchUp
from querybeat.timing.alignment import Alignment

# A reply may be sent back whole, so these keys are accepted. No request can set them.
_OF_REPLIES = {
    "email_list": "Add a mail channel, and name it under notification.",
    "incremental": "Read $window_start$ and $window_end$ in the command instead.",
    "template": "Every schedule is generic.",
    "owner": "PUT scheduler/ID/owner changes it.",
    "user_id": "PUT scheduler/ID/owner changes it.",
    "id": "Querybeat chooses it.",
    "next_materialized_time": "Set start_time instead.",
    **dict.fromkeys(
        ["is_digest", "digest_time_hour", "digest_time_minute", "can_notify", "bitmap"],
        "Set it under notification.",
    ),
}
# These ask for nothing, whatever they hold.
_REMARKS = {"reason", "fires", "next_times", "slots_owed", "warnings"}
_EXAMPLE: Json = {
    "name": "daily_report",
    "command_type": "HiveCommand",
    "command": {"query": "SELECT '$day$'"},
    "macros": [{"day": "Qubole_nominal_time.format('YYYY-MM-DD')"}],
    "cron_expression": "0 0 2 * * ?",
}


class ScheduleBody(Remembered, LoadFields):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    command_type: KnownType | None = Field(None, description="Needed to create.")
    command: CommandFields | None = Field(None, description="Needed to create.")
    name: str | None = Field(None, description="Unique. Default: the id.")
    label: str | None = Field(None, description="The cluster. Default: `default`.")
    frequency: Whole = Field(None, description="Give this or cron_expression.")
    time_unit: str | None = Field(None, description="minutes, hours, days, weeks or months.")
    cron_expression: str | None = Field(
        None, description="Quartz, such as `0 0 12 * * ?`, or `UNIX CRON '0 12 * * *'`."
    )
    start_time: str | None = Field(None, description="The first slot. Default: now.")
    end_time: str | None = Field(None, description='Included. Default, or "": never.')
    time_zone: str | None = Field(None, description="An IANA name. Default: UTC.")
    no_catch_up: bool | None = Field(None, description="Of missed slots, run only the newest.")
    concurrency: Whole = Field(None, description="Actions at a time. Default: 1.")
    retry: Whole = Field(None, description="Further attempts after a failure: 0 to 3.")
    retry_delay: Amount = Field(None, description="Minutes between attempts. Default: 0.")
    command_timeout: Amount = Field(None, description="Seconds for an attempt. At most 129600.")
    time_out: Amount = Field(None, description="Minutes to wait for dependencies. Default: 10.")
    macros: Macros | None = None
    dependency_info: DependencyInfo | None = None
    notification: Notify | None = None
    status: str | None = Field(None, description="suspend, resume or kill.")

    catch_up: CatchUp | None = Field(None, description="Finer than no_catch_up.")
    align_window: Alignment | Literal[""] | None = Field(None, description="Rounds windows down.")
    in_order: bool | None = Field(None, description="Whether a waiting slot holds back later ones.")
    idempotent: bool | None = Field(None, description="Whether a lost run is safe to repeat.")
    deadline: str | None = Field(None, description='Such as "2 hours" after the slot, or "".')
    dialect: Dialect | None = Field(None, description="How the embedded engine reads the SQL.")
    notify: CommaList | None = Field(None, description="Channels, by name or id.")
    notify_on: Events | None = Field(None, description="Any of failure, success and rows.")
    attach: Attach | None = Field(None, description='Sends the result: csv, xlsx, or "" for none.')
    disable_after_failures: Whole = None
    skip_after_failures: Whole = None
    checks: dict[str, str] | None = Field(None, description="By name, queries for bad rows.")
    warn_checks: dict[str, str] | None = Field(None, description="The same, but they only tell.")
    run_if: str | None = Field(None, description='A query that must give a row, or "".')
    when_changed: list[str] | None = Field(None, description="Tables, of which one must change.")

    @model_validator(mode="after")
    def _without_reply_fields(self) -> Self:
        for key in (*_OF_REPLIES, *_REMARKS):
            (self.model_extra or {}).pop(key, None)
        return self

    def idle_keys(self, *replies: Json) -> list[str]:
        """Warnings for the keys of replies that ask for something that none of `replies` shows."""
        return [
            f"'{key}' has no effect. {instead}"
            for key, instead in _OF_REPLIES.items()
            if self.sent.get(key) and all(self.sent[key] != reply.get(key) for reply in replies)
        ]

    def changes_from(self, current: "ScheduleBody") -> "ScheduleBody":
        """Without what only repeats the current reply, which shows less than SQL can set."""
        fields = type(self).model_fields
        same = [name for name in fields if getattr(self, name) == getattr(current, name)]
        return self.model_copy(update=dict.fromkeys(same))


class PreviewBody(ScheduleBody):
    after: str | None = Field(None, description="Show the slots after this time. Default: now.")
    count: Whole = Field(None, description="How many. Default: 5.")
