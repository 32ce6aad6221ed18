"""Resuming what a restore paused, under the names by which the restore imports it."""

from querybeat.service.schedules.schedules import RESTORED, resume_restored

__all__ = ["RESTORED", "resume_restored"]
