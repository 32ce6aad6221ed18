"""Apache Ranger as the authority on tables and schedules."""

from querybeat.access.ranger.follower import Ranger
from querybeat.access.ranger.guards import Policies

__all__ = ["Policies", "Ranger"]
