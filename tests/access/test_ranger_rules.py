"""Ranger's rules of decision, on policies in the shape in which Ranger Admin sends them."""

from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from querybeat.access.ranger.deciding import Service
from querybeat.access.ranger.documents import ServicePolicies, ServiceRoles
from querybeat.access.ranger.guards import TableGuard
from querybeat.model.identity import Identity, TableAccess, TableAction
from tests.support.ranger import HIVE, envelope, item, policy, resources, role, table

CLOCK = SimpleNamespace(now=lambda: datetime(2027, 3, 1, 12, tzinfo=UTC))
ANA = Identity(user="Ana", groups=frozenset({"analysts"}))
BY_ADDRESS = [{"type": "ip-range", "values": ["10.0.0.*"]}]
ORDERS, ALL = table("sales.orders.*"), table("*.*.*")
FOR_ANA = item("select", users=["ana"])
OPEN = policy(ALL, item("all", groups=["public"]), name="open")


def ask(service, request, who=ANA, owner=None):
    """`request` reads like "select sales.orders id,total" or "read s3://lake/x"."""
    action, what, *columns = request.split()
    if "/" in what:
        place = {"url": what}
    else:
        place = dict(zip(("database", "table"), what.split("."), strict=False))
    names = tuple(columns[0].split(",")) if columns else ()
    access = TableAccess(action=TableAction(action), columns=names, owner=owner, **place)
    return TableGuard(HIVE, service, who, CLOCK).refusal(access)


def service(*policies, roles=(), **more):
    known = None if roles is None else ServiceRoles(roleVersion=1, rangerRoles=roles)
    return Service(ServicePolicies.model_validate(envelope(HIVE, policies, **more)), known)


def denial(on=ORDERS, denied=FOR_ANA, **more):
    return policy(on, name="shut", denyPolicyItems=[denied], **more)


def during(start, end, zone="UTC", **more):
    return [{"startTime": start, "endTime": end, "timeZone": zone, **more}]


def zone(database, *policies):
    return {"finance": {"resources": [{"database": [database]}], "policies": list(policies)}}


NOT_ALLOWED = {**FOR_ANA, "accesses": [{"type": "select", "isAllowed": False}]}
IF_NEARBY = {**FOR_ANA, "conditions": BY_ADDRESS}
TODAY = during("2027/03/01 00:00:00", "2027/03/02 00:00:00")
ENDED_IN_INDIA = during("", "2027/03/01 17:00:00", "Asia/Kolkata")
RECURRING = during("", "", recurrences=[{"schedule": {"hour": "9"}}])

# Each case: the policies, and whether Ana may select the column id of sales.orders.
DECISIONS = {
    "no policy": ([], False),
    "by user": ([policy(ORDERS, FOR_ANA)], True),
    "another user": ([policy(ORDERS, item("select", users=["bo"]))], False),
    "by group": ([policy(ORDERS, item("select", groups=["Analysts"]))], True),
    "another group": ([policy(ORDERS, item("select", groups=["ana"]))], False),
    "public": ([policy(ORDERS, item("select", groups=["public"]))], True),
    "any user": ([policy(ORDERS, item("select", users=["{USER}"]))], True),
    "another access": ([policy(ORDERS, item("update drop", users=["ana"]))], False),
    "all implies select": ([OPEN], True),
    "_ALL allows": ([policy(ORDERS, item("_ALL", users=["ana"]))], True),
    "a deny of _ALL": ([OPEN, denial(denied=item("_ALL", users=["ana"]))], False),
    "a false access": ([policy(ORDERS, NOT_ALLOWED)], False),
    "a false access in a deny": ([OPEN, denial(denied=NOT_ALLOWED)], True),
    "disabled": ([policy(ORDERS, FOR_ANA, isEnabled=False)], False),
    "a disabled deny": ([OPEN, denial(isEnabled=False)], True),
    "an audit policy": ([policy(ORDERS, FOR_ANA, policyType=3)], False),
    "wildcards and case": ([policy(table("SA*.ord?rs,x.*"), FOR_ANA)], True),
    "brackets are text": ([policy(table("[s]ales.*.*"), FOR_ANA)], False),
    "another table": ([policy(table("sales.orders2.*"), FOR_ANA)], False),
    "excluded": ([policy(table("sales.!orders.*"), FOR_ANA)], False),
    "not excluded": ([policy(table("sales.!pay.*"), FOR_ANA)], True),
    "a database is not its tables": ([policy(table("sales"), FOR_ANA)], False),
    "functions are not tables": ([policy(resources(database="*", udf="*"), FOR_ANA)], False),
    "additional resources": ([policy(table("x.y.*"), FOR_ANA, additionalResources=[ORDERS])], True),
    "deny beats allow": ([OPEN, denial()], False),
    "deny beats allow in one policy": ([denial(policyItems=[FOR_ANA])], False),
    "a deny exception": ([OPEN, denial(denyExceptions=[FOR_ANA])], True),
    "a deny exception grants nothing": ([denial(denyExceptions=[FOR_ANA])], False),
    "an exception stays in its policy": ([OPEN, denial(denyExceptions=[FOR_ANA]), denial()], False),
    "an allow exception": ([policy(ORDERS, FOR_ANA, allowExceptions=[FOR_ANA])], False),
    "an allow exception denies nothing": ([OPEN, policy(ORDERS, allowExceptions=[FOR_ANA])], True),
    "deny all else": ([OPEN, policy(ORDERS, isDenyAllElse=True)], False),
    "deny all else but her": ([policy(ORDERS, FOR_ANA, isDenyAllElse=True)], True),
    "an overriding allow": ([denial(), policy(ORDERS, FOR_ANA, policyPriority=1)], True),
    "an overriding deny": ([OPEN, denial(policyPriority=1)], False),
    "an override that abstains": ([OPEN, policy(ORDERS, policyPriority=1)], True),
    "valid now": ([policy(ORDERS, FOR_ANA, validitySchedules=TODAY)], True),
    "ended in its zone": ([policy(ORDERS, FOR_ANA, validitySchedules=ENDED_IN_INDIA)], False),
    "an ended deny": ([OPEN, denial(validitySchedules=ENDED_IN_INDIA)], True),
    # What cannot be evaluated never allows and always denies.
    "a recurring allow": ([policy(ORDERS, FOR_ANA, validitySchedules=RECURRING)], False),
    "a recurring deny": ([OPEN, denial(validitySchedules=RECURRING)], False),
    "a deny with odd dates": ([OPEN, denial(validitySchedules=during("soon", ""))], False),
    "a conditional item": ([policy(ORDERS, IF_NEARBY)], False),
    "a conditional policy": ([policy(ORDERS, FOR_ANA, conditions=BY_ADDRESS)], False),
    "a conditional deny": ([OPEN, denial(denied=IF_NEARBY)], False),
    "a conditional deny of another": ([OPEN, denial(denied={**IF_NEARBY, "users": ["bo"]})], True),
    "a conditional deny exception": ([OPEN, denial(denyExceptions=[IF_NEARBY])], False),
    "a conditional allow exception": ([policy(ALL, FOR_ANA, allowExceptions=[IF_NEARBY])], False),
    "an expression": ([policy(table("${{DEPT}}.*.*"), FOR_ANA)], False),
    "an expression in a deny": ([OPEN, denial(table("${{DEPT}}.*.*"))], False),
}


@pytest.mark.parametrize(("policies", "allowed"), DECISIONS.values(), ids=DECISIONS)
def test_decision_whatever_the_order_of_policies(policies, allowed):
    for ordered in (policies, policies[::-1]):
        assert (ask(service(*ordered), "select sales.orders id") is None) == allowed


def test_a_refusal_names_the_service_the_resource_and_the_policy():
    assert ask(service(OPEN, denial()), "select sales.orders id") == (
        "Ranger service 'cm_hive' refuses 'select' on sales.orders.id: policy 'shut' denies it."
    )
    assert "conditions are not" in ask(service(policy(ALL, IF_NEARBY)), "select sales.orders")


def test_every_column_must_be_allowed():
    some = service(policy(table("sales.orders.id,total"), FOR_ANA))
    assert ask(some, "select sales.orders id,total") is None
    assert "sales.orders.card" in ask(some, "select sales.orders id,card")
    assert ask(some, "select sales.orders")
    but_one = service(OPEN, denial(table("sales.orders.card")))
    assert ask(but_one, "select sales.orders id") is None
    assert ask(but_one, "select sales.orders")
    assert ask(but_one, "drop sales.orders") is None


def test_owner_and_user_stand_for_the_one_who_asks():
    owners = service(policy(ALL, item("all", users=["{OWNER}"])))
    assert ask(owners, "drop sales.orders", owner="Ana") is None
    assert ask(owners, "drop sales.orders", owner="bo")
    assert ask(owners, "drop sales.orders")
    homes = service(policy(table("home_{USER}.*.*"), item("all", users=["{USER}"])))
    assert ask(homes, "create home_ana") is None
    assert ask(homes, "create home_bo")


def test_roles_come_from_ranger_and_nest():
    readers = policy(ORDERS, item("select", roles=["readers"]))
    nested = [
        role("readers", roles=["staff"]),
        role("staff", groups=["analysts"], roles=["readers"]),
    ]
    assert ask(service(readers, roles=nested), "select sales.orders") is None
    local = Identity(user="bo", roles=frozenset({"readers"}))
    assert ask(service(readers, roles=nested), "select sales.orders", local)


def test_unknown_roles_deny_and_do_not_allow():
    by_role = item("select", roles=["interns"])
    assert ask(service(policy(ORDERS, by_role), roles=None), "select sales.orders")
    assert ask(service(OPEN, denial(denied=by_role), roles=None), "select sales.orders")
    assert ask(service(OPEN, denial(denied=by_role)), "select sales.orders") is None


def masked(kind, users):
    return item("select", users=users, dataMaskInfo={"dataMaskType": kind})


def test_a_mask_denies_its_column_to_those_it_names():
    items = [masked("MASK_NONE", ["bo"]), masked("MASK_HASH", ["ana", "bo"])]
    mask = policy(table("sales.orders.card"), name="cards", policyType=1, dataMaskPolicyItems=items)
    rules = service(OPEN, mask)
    for request in ("select sales.orders card", "select sales.orders", "update sales.orders"):
        assert "policy 'cards' sets a mask" in ask(rules, request)
    assert ask(rules, "select sales.orders id") is None
    for user in ("bo", "cy"):
        assert ask(rules, "select sales.orders card", Identity(user=user)) is None


def test_a_row_filter_denies_its_table_to_those_it_names():
    items = [
        item("select", users=["bo"], rowFilterInfo={"filterExpr": ""}),
        item("select", groups=["public"], rowFilterInfo={"filterExpr": "region = 'EU'"}),
    ]
    rules = service(OPEN, policy(table("sales.orders"), policyType=2, rowFilterPolicyItems=items))
    for request in ("select sales.orders id", "select sales.orders", "update sales.orders id"):
        assert "a row filter" in ask(rules, request)
    assert ask(rules, "select sales.stock") is None
    assert ask(rules, "select sales.orders", Identity(user="bo")) is None


@pytest.mark.parametrize("component", ["hive", "querybeat"])
def test_a_tag_policy_denies_everywhere_and_allows_nowhere(component):
    def tagged(tag_policy):
        return {"tagPolicies": {"policies": [tag_policy]}, "serviceDef": {"name": component}}

    pii, for_ana = resources(tag="PII"), item(f"{component}:select", users=["ana"])
    assert "tags are not" in ask(service(OPEN, **tagged(denial(pii, for_ana))), "select a.b")
    assert ask(service(**tagged(policy(pii, for_ana))), "select a.b")
    elsewhere = denial(pii, item("hbase:select", users=["ana"]))
    assert ask(service(OPEN, **tagged(elsewhere)), "select a.b") is None


def test_only_a_zones_own_policies_count_inside_it():
    assert ask(service(OPEN, securityZones=zone("sales")), "select sales.orders")
    assert ask(service(OPEN, securityZones=zone("sales")), "select hr.people") is None
    inside = service(securityZones=zone("sales", policy(ALL, FOR_ANA)))
    assert ask(inside, "select sales.orders") is None
    assert ask(inside, "select hr.people")


def test_a_superuser_passes_a_deny():
    rules = service(denial(), serviceConfig={"ranger.plugin.super.groups": "ops, analysts"})
    assert ask(rules, "select sales.orders") is None
    assert ask(rules, "select sales.orders", Identity(user="bo"))


@pytest.mark.parametrize(
    ("location", "allowed"),
    [
        ("s3://lake/raw/2027/a.csv", True),
        ("s3a://lake/raw/2027", True),
        ("s3://lake/raw/2027/*.csv", True),
        ("s3://lake/RAW/a.csv", False),
        ("s3://lake/rawer/a.csv", False),
        ("s3://lake", False),
        ("s3://lake/raw/2026/pay/a.csv", False),
        ("s3n://lake/raw/2026/pay", False),
        ("s3://lake/raw/2026", False),
        ("s3://lake/raw/20*/a.csv", False),
        ("/data/in/a.csv", True),
    ],
)
def test_locations(location, allowed):
    reads = item("read", users=["ana"])
    rules = service(
        policy(resources(url="s3a://lake/raw/,file:///data/in/"), reads),
        denial(resources(url="s3://lake/raw/2026/pay/"), reads),
    )
    assert (ask(rules, f"read {location}") is None) == allowed
    assert ask(rules, f"write {location}")


def test_a_whole_download_with_every_field_that_ranger_sends():
    download = Path(__file__).with_name("hive_policies.json").read_bytes()
    rules = Service(ServicePolicies.model_validate_json(download), None)
    assert ask(rules, "select sales.orders id") is None
    assert "a mask" in ask(rules, "select sales.orders card")
    assert ask(rules, "drop sales.orders")
    assert ask(rules, "drop sales.orders", owner="ana") is None
