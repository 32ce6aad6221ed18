"""Apache Ranger as the authority on tables and schedules."""

from importlib import resources

from querybeat.access.ranger.follower import Ranger
from querybeat.access.ranger.guards import Policies

__all__ = ["Policies", "Ranger", "service_definition"]


def service_definition() -> str:
    """The JSON that teaches Ranger Admin what a schedule is."""
    return resources.files(__name__).joinpath("service-definition.json").read_text("utf-8")
