"""The parts of Ranger Admin's downloads that bear on a decision."""

from enum import IntEnum
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel


class Document(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


class PolicyType(IntEnum):
    ACCESS = 0
    MASK = 1
    ROW_FILTER = 2
    AUDIT = 3


class Pattern(Document):
    values: tuple[str, ...] = ()
    is_excludes: bool = False
    is_recursive: bool = False


class AccessType(Document):
    type: str
    is_allowed: bool = True


class Mask(Document):
    data_mask_type: str = ""


class RowFilter(Document):
    filter_expr: str = ""


class Item(Document):
    accesses: tuple[AccessType, ...] = ()
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    conditions: tuple[object, ...] = ()
    data_mask_info: Mask | None = None
    row_filter_info: RowFilter | None = None

    @property
    def exempts(self) -> bool:
        """An "unmasked" or empty filter item, which shields its users from later ones."""
        if self.data_mask_info:
            return self.data_mask_info.data_mask_type == "MASK_NONE"
        return self.row_filter_info is not None and not self.row_filter_info.filter_expr.strip()


class Validity(Document):
    start_time: str = ""
    end_time: str = ""
    time_zone: str = ""
    recurrences: tuple[object, ...] = ()


class Policy(Document):
    name: str = ""
    is_enabled: bool = True
    policy_type: PolicyType = PolicyType.ACCESS
    policy_priority: int = 0
    zone_name: str = ""
    resources: dict[str, Pattern] = {}
    additional_resources: tuple[dict[str, Pattern], ...] = ()
    policy_items: tuple[Item, ...] = ()
    allow_exceptions: tuple[Item, ...] = ()
    deny_policy_items: tuple[Item, ...] = ()
    deny_exceptions: tuple[Item, ...] = ()
    data_mask_policy_items: tuple[Item, ...] = ()
    row_filter_policy_items: tuple[Item, ...] = ()
    is_deny_all_else: bool = False
    conditions: tuple[object, ...] = ()
    validity_schedules: tuple[Validity, ...] = ()


class AccessTypeDefinition(Document):
    name: str
    implied_grants: tuple[str, ...] = ()
    category: str = ""  # Since Ranger 2.5: CREATE, READ, UPDATE, DELETE or MANAGE.


class ServiceDefinition(Document):
    name: str = "hive"
    access_types: tuple[AccessTypeDefinition, ...] = ()


class Zone(Document):
    resources: tuple[dict[str, tuple[str, ...]], ...] = ()
    policies: tuple[Policy, ...] = ()


class TagPolicies(Document):
    policies: tuple[Policy, ...] = ()


class ServicePolicies(Document):
    service_name: str
    policy_version: int = -1
    policies: tuple[Policy, ...] = ()
    policy_deltas: tuple[object, ...] = ()
    service_def: ServiceDefinition = ServiceDefinition()
    service_config: dict[str, str] = {}
    security_zones: dict[str, Zone] = {}
    tag_policies: TagPolicies = TagPolicies()

    @model_validator(mode="after")
    def _is_whole(self) -> "ServicePolicies":
        if self.policy_deltas:
            raise ValueError("it holds policy deltas, though all policies were asked for")
        return self


class Member(Document):
    name: str


class RangerRole(Document):
    name: str
    users: tuple[Member, ...] = ()
    groups: tuple[Member, ...] = ()
    roles: tuple[Member, ...] = ()  # Roles whose members belong to this one too.


class ServiceRoles(Document):
    role_version: int
    ranger_roles: tuple[RangerRole, ...] = ()
