"""The catalog calls, by which a JDBC or ODBC tool learns what there is."""

from querybeat.doors.hiveserver.metadata.facts import info
from querybeat.doors.hiveserver.metadata.questions import QUESTIONS

__all__ = ["QUESTIONS", "info"]
