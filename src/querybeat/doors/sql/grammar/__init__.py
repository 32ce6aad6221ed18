"""The SCHEDULED QUERY statements, from text to typed values and back. Touches no store."""

from querybeat.doors.sql.grammar.parser import is_schedule_statement, parse
from querybeat.doors.sql.grammar.render import render_create, render_trigger
from querybeat.doors.sql.grammar.statements import (
    AlterSchedule,
    BackfillMode,
    BackfillSchedule,
    CreateSchedule,
    DropSchedule,
    ExecuteSchedule,
    ScheduleStatement,
    SetEnabled,
    ShowCreate,
    ShowSchedules,
    command_text,
)
from querybeat.doors.sql.grammar.triggers import parse_trigger

__all__ = [
    "AlterSchedule",
    "BackfillMode",
    "BackfillSchedule",
    "CreateSchedule",
    "DropSchedule",
    "ExecuteSchedule",
    "ScheduleStatement",
    "SetEnabled",
    "ShowCreate",
    "ShowSchedules",
    "command_text",
    "is_schedule_statement",
    "parse",
    "parse_trigger",
    "render_create",
    "render_trigger",
]
