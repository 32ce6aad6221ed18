"""The name under which `service.admin.restore` imports RESTORED."""

from querybeat.service.schedules.schedules import RESTORED

__all__ = ["RESTORED"]
