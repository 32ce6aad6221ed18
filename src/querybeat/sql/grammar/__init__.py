"""The SCHEDULED QUERY statements, from text to typed values and back. Touches no store."""

from querybeat.sql.grammar.outline import header_at, split
from querybeat.sql.grammar.parser import is_schedule_statement, parse
from querybeat.sql.grammar.render import render_create, render_trigger
from querybeat.sql.grammar.statements import (
    AlterSchedule,
    BackfillMode,
    BackfillSchedule,
    ChangeFolderGrants,
    CreateSchedule,
    DropSchedule,
    ExecuteSchedule,
    RenameSchedule,
    ResetWatermark,
    ScheduleStatement,
    SetEnabled,
    ShowCreate,
    ShowFolders,
    ShowSchedules,
    command_text,
)
from querybeat.sql.grammar.triggers import parse_trigger

__all__ = [
    "AlterSchedule",
    "BackfillMode",
    "BackfillSchedule",
    "ChangeFolderGrants",
    "CreateSchedule",
    "DropSchedule",
    "ExecuteSchedule",
    "RenameSchedule",
    "ResetWatermark",
    "ScheduleStatement",
    "SetEnabled",
    "ShowCreate",
    "ShowFolders",
    "ShowSchedules",
    "command_text",
    "header_at",
    "is_schedule_statement",
    "parse",
    "parse_trigger",
    "render_create",
    "render_trigger",
    "split",
]
