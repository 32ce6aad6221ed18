"""Our decisions beside those of Apache Ranger's own policy engine, on seeded policies."""

import json
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product
from random import Random

import pytest

from querybeat.access.ranger.deciding import Service
from querybeat.access.ranger.documents import ServicePolicies, ServiceRoles
from querybeat.model.identity import Identity
from tests.support import install
from tests.support.ranger import HIVE, envelope, item, policy, resources, role, table

pytestmark = pytest.mark.services

SEEDS = 300
NOW = datetime(2027, 3, 1, 12, tzinfo=UTC)
GROUPS = {"ana": ["analysts"], "bo": ["analysts", "ops"], "cy": []}
ROLES = {
    "roleVersion": 1,
    "rangerRoles": [
        role("staff", groups=["ops"]),
        role("readers", users=["cy"], roles=["staff"]),
    ],
}
MARKERS = ["_ALL", "_CREATE", "_READ", "_UPDATE", "_DELETE", "_MANAGE"]
ACCESSES = ["select", "update", "create", "drop", "alter", "read", "write"]
NAMED = [
    *({"users": [user]} for user in [*GROUPS, "{USER}", "{OWNER}"]),
    *({"groups": [group]} for group in ["analysts", "ops", "public", "public"]),
    *({"roles": [name]} for name in ["staff", "readers"]),
]
DATABASES = ["*", "*", "sales", "SA*", "hr,sales", "!hr", "home_{USER}", "h?"]
TABLES = ["*", "*", "orders", "Ord?rs", "pay,orders", "!pay"]
COLUMNS = ["*", "*", "*", "id", "card", "!card", "i*"]
FOLDER = "s3://lake/raw/"
URLS = ["*", "s3://lake/", FOLDER, f"{FOLDER}a", "s3://lake/*/a", "s3://other/"]
PERIODS = [
    {"startTime": "2027/03/01 00:00:00", "endTime": "2027/03/02 00:00:00", "timeZone": "UTC"},
    {"endTime": "2027/03/01 17:00:00", "timeZone": "Asia/Kolkata"},
    {"startTime": "2027/03/01 08:00:00", "timeZone": "America/New_York"},
]


@dataclass(frozen=True)
class Question:
    user: str
    access: str
    resource: dict
    owner: str = "ana"

    @property
    def is_exact(self):
        """Of a folder or of all a table's columns, we refuse what is denied of any part."""
        whole_table = self.access in ("select", "update") and "column" not in self.resource
        return not whole_table and self.resource.get("url") != FOLDER


def all_questions():
    asked = [
        (access, {"url": url}) for access, url in product(["read", "write"], [FOLDER, f"{FOLDER}a"])
    ]
    for database in ("sales", "hr", "home_ana"):
        asked += [(access, {"database": database}) for access in ("create", "drop")]
        for name in ("orders", "pay"):
            whole = {"database": database, "table": name}
            asked += [(access, whole) for access in ACCESSES[:5]]
            asked += [("select", whole | {"column": column}) for column in ("id", "card")]
    return [Question(user, access, resource) for user in GROUPS for access, resource in asked]


QUESTIONS = all_questions()


class RangerEngine:
    def __init__(self, process):
        self._process = process
        self.definition = json.loads(process.stdout.readline())

    def verdicts(self, download):
        requests = [
            vars(each) | {"groups": GROUPS[each.user], "time": int(NOW.timestamp())}
            for each in QUESTIONS
        ]
        asked = {"download": download, "roles": ROLES, "requests": requests}
        print(json.dumps(asked), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@pytest.fixture(scope="module")
def ranger():
    program = install.JAVA_SOURCES / "RangerVerdicts.java"
    command = ["java", *install.LIGHT_JVM, "-cp", f"{install.ranger()}/*", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:
        yield RangerEngine(jvm)


def our_verdicts(download):
    service = Service(ServicePolicies.model_validate(download), ServiceRoles.model_validate(ROLES))
    for each in QUESTIONS:
        subject = service.subject(Identity(user=each.user, groups=frozenset(GROUPS[each.user])))
        yield service.refusal(subject, each.access, each.resource, each.owner, NOW) is None


def download_of(policies, definition):
    """As Ranger Admin sends them: those of the one security zone are inside it."""
    numbered = [each | {"id": n, "service": HIVE} for n, each in enumerate(policies)]
    zones = {}
    if zoned := [each for each in numbered if each["zoneName"]]:
        zone = {"zoneName": "people", "resources": [{"database": ["hr"]}], "policies": zoned}
        zones = {"people": zone}
    others = [each for each in numbered if not each["zoneName"]]
    return envelope(HIVE, others, serviceDef=definition, securityZones=zones)


def compare(ranger, policies):
    """Answers how many questions Ranger allowed."""
    download = download_of(policies, ranger.definition)
    theirs = ranger.verdicts(download)
    for question, allowed, ours in zip(QUESTIONS, theirs, our_verdicts(download), strict=True):
        if ours or question.is_exact:
            assert ours == allowed, f"{question}\n{json.dumps(policies)}"
    return sum(theirs)


def some_items(random, most):
    def one():
        accesses = random.sample([*ACCESSES, *MARKERS, "all", "all", "_ALL"], random.randint(1, 3))
        return item(" ".join(accesses), **random.choice(NAMED))

    return [one() for _ in range(random.randint(0, most))]


def some_resources(random):
    if random.random() < 0.15:
        return resources(url=random.choice(URLS))
    levels = [random.choice(each) for each in (DATABASES, TABLES, COLUMNS)]
    return table(".".join(levels[: random.choice([1, 2, 3, 3, 3, 3])]))


def some_policy(random):
    def seldom():
        return random.random() < 0.12

    return policy(
        some_resources(random),
        *some_items(random, 4),
        denyPolicyItems=some_items(random, 1),
        allowExceptions=some_items(random, 1),
        denyExceptions=some_items(random, 1),
        additionalResources=[some_resources(random)] if seldom() else [],
        validitySchedules=[random.choice(PERIODS)] if seldom() else [],
        policyPriority=int(seldom()),
        isDenyAllElse=seldom(),
        isEnabled=not seldom(),
    )


@pytest.mark.parametrize("marker", MARKERS)
def test_a_marker_allows_and_denies_what_it_does_in_ranger(ranger, marker):
    everything = [table("*.*.*"), resources(url="*")]
    marked = item(marker, groups=["public"])
    allowed = compare(ranger, [policy(on, marked) for on in everything])
    opened = item("all", groups=["public"])
    spared = compare(ranger, [policy(on, opened, denyPolicyItems=[marked]) for on in everything])
    assert allowed + spared == len(QUESTIONS)
    assert allowed or marker == "_MANAGE"  # No statement of ours needs that one.


def test_seeded_policies(ranger):
    allowed = 0
    for seed in range(SEEDS):
        random = Random(seed)
        policies = [some_policy(random) for _ in range(random.randint(1, 6))]
        if seed % 3 == 0:
            for each in policies[::2]:
                each["zoneName"] = "people"
        allowed += compare(ranger, policies)
    assert 0.02 < allowed / (SEEDS * len(QUESTIONS)) < 0.98
