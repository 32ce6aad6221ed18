"""Each role against each operation, on every door. The command line is a client of REST."""

import inspect
import itertools
import json
import re
from contextlib import ExitStack, closing
from functools import cached_property
from typing import get_args

import pytest
from fastapi.routing import iter_route_contexts
from pyhive.exc import OperationalError

from querybeat.doors.hiveserver.service import CALLS
from querybeat.engines.execution import Execution
from querybeat.errors import Denied, NotFound
from querybeat.model.command import Dialect
from querybeat.sql.grammar.statements import ScheduleStatement
from querybeat.warehouse.statements.base import Statement
from querybeat.warehouse.statements.grammar import read_statement
from tests.access.people import allow, ok
from tests.access.rules import CONSOLE, EDITED, HIVE_CALLS, RANGE, REST, SQL, Role
from tests.access.warehouse_rules import IN_DUCKDB, IN_HIVE, SETTING
from tests.support import worksheet
from tests.support.console import Page, Visitor
from tests.support.hive import HiveDoor
from tests.support.inboxes import Webhook
from tests.support.network import free_port
from tests.support.rig import START, HandClock, Rig, at, write_configuration

REFUSED = re.compile(r"may not|lacks|is not allowed|[Nn]o (schedule|scheduled query|token)\b")


class World:
    def __init__(self, rig, webhook):
        self.rig, self.webhook = rig, webhook
        self.live_statements = ExitStack()
        ok(rig.api.post("groups", json={"name": "no-roles"}))
        self.tokens = {
            Role.ANYONE: None,
            Role.MEMBER: rig.add_user("member", "no-roles"),
            Role.USER: rig.add_user("user"),
            Role.OWNER: rig.add_user("owner"),
            Role.ADMIN: rig.token,
        }
        self.api = {role: rig.client(token) for role, token in self.tokens.items()}
        self.visitors = {role: Visitor(rig, token) for role, token in self.tokens.items() if token}
        rig.sql("CREATE TABLE owned (n INT) PARTITIONED BY (dt STRING)", "owner")


class Scene:
    """What one operation acts on. Each thing is made when a rule first names it."""

    _numbers = itertools.count()
    form = "csv"
    name, table, sequence_id, number, position = "other", "owned", 1, 1, 1

    def __init__(self, world, operation):
        self._world, self._rig, self._owner = world, world.rig, world.api[Role.OWNER]
        self._ends_runs = not re.search("cancel|kill|PUT commands", operation)
        self._command = "SELECT assert_true(false)" if "mark_done" in operation else "SELECT 1"
        self.fresh, self._own = (f"made{next(self._numbers)}" for _ in range(2))
        self.webhook, self.token = world.webhook.url("ops"), world.rig.token
        if operation.endswith(("/test", "GET clusters/{name}")):
            self.name = "default"

    def fill(self, given):
        text = re.sub(r"\{(\w+)\}", lambda word: str(getattr(self, word[1])), json.dumps(given))
        return json.loads(text)

    def _made(self, route, client=None, **body):
        return ok((client or self._rig.api).post(route, json=body))

    def _start(self):
        if self._ends_runs:
            self._rig.settle()

    @cached_property
    def reference(self):
        self._rig.sql(
            f"""CREATE SCHEDULED QUERY {self._own} EVERY DAY STARTING '2027-01-01'
            WITH (retry = 0) AS {self._command}""",
            "owner",
        )
        self._start()
        return self._own

    @cached_property
    def load(self):
        self._rig.sql(
            f"""CREATE SCHEDULED QUERY {self._own} EVERY DAY DISABLED
            WITH (into = '{self._own}', watermark = (column = 'n')) AS SELECT n FROM owned""",
            "owner",
        )
        return self._own

    @cached_property
    def folder(self):
        self._rig.sql(f"GRANT ALL ON FOLDER '{self._own}' TO USER owner")
        return self._own

    @cached_property
    def db(self):
        self._rig.sql(SETTING.format(db=self._own), "owner")
        return self._own

    @property
    def schedule_id(self):
        return self._rig.schedule(self.reference).id

    @cached_property
    def run_id(self):
        if not self._ends_runs:
            self._rig.sql(f"ALTER SCHEDULED QUERY {self.reference} EXECUTE", "owner")
        return self._rig.runs(self.reference)[0].id

    @cached_property
    def command_id(self):
        made = self._made("commands", self._owner, command_type="HiveCommand", query="SELECT 1")
        self._start()
        return made["id"]

    @cached_property
    def backfill_id(self):
        made = self._made("backfills", self._owner, schedule=self.reference, **RANGE)
        return made["backfill"]["id"]

    @cached_property
    def statement_id(self):
        live = self._rig.node.statements.admitted("owner", "sql", "default", Execution())
        return self._world.live_statements.enter_context(live).statement.id

    @cached_property
    def sheet_id(self):
        return worksheet.run(self._world.visitors[Role.OWNER], "SELECT 1").path.rpartition("/")[2]

    @cached_property
    def token_id(self):
        return self._made("tokens", self._owner)["id"]

    @cached_property
    def login(self):
        return self._made("login")

    @property
    def login_code(self):
        return self.login["code"]

    def logged_in(self, role):
        """A client with a short-lived token."""
        self._world.visitors[role].post("/login", code=self.login_code)
        return self._rig.client(self._made("login/token", **self.login)["auth_token"])

    @cached_property
    def user(self):
        self._rig.add_user(self._own)
        return self._own

    @cached_property
    def group(self):
        self._made("groups", name=self._own, members=self.user, roles=self.role)
        return self._own

    @cached_property
    def role(self):
        self._made("roles", name=self._own, policies=[{"rights": ["read"]}])
        return self._own

    @cached_property
    def channel(self):
        self._made("notification_channels", name=self._own, url=self.webhook)
        return self._own

    action_id = property(lambda self: self.run_id)
    users = property(lambda self: self.user)
    roles = property(lambda self: self.role)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    home = tmp_path_factory.mktemp("doors")
    provider = f'[sign_in]\nissuer = "http://127.0.0.1:{free_port()}"\nclient_id = "beat"\n'
    write_configuration(home, provider + '[clusters.other]\nurl = "duckdb:///other.duckdb"')
    webhook = Webhook()
    with closing(Rig(home, HandClock(at(START)))) as rig:
        yield World(rig, webhook)
    webhook.stop()


@pytest.fixture(scope="module")
def port(world):
    with closing(HiveDoor(world.rig)) as door:
        yield door


def flat(table):
    return [
        pytest.param(least, route, sent, id=route)
        for least, routes in table.items()
        for route, sent in routes.items()
    ]


def test_every_route_and_statement_has_a_rule(world):
    for table, app in ((REST, world.rig.app.rest), (CONSOLE, world.rig.app.console)):
        assert served_by(app) == {route for routes in table.values() for route in routes}
    assert {kind for kind, _, _ in SQL if kind} == set(get_args(ScheduleStatement))
    assert set().union(*HIVE_CALLS.values()) == set(CALLS)


def served_by(app):
    """With the routes that its description leaves out."""
    return {
        f"{method} {route.path_format.removeprefix('/api/v1.2/')}"
        for route in iter_route_contexts(app.routes)
        for method in (route.methods or set()) - {"HEAD"}
    }


def kinds_under(kind):
    for each in kind.__subclasses__():
        yield each
        yield from kinds_under(each)


def test_every_statement_of_the_warehouse_has_a_rule():
    ruled = set()
    for dialect, table in ((Dialect.HIVE, IN_HIVE), (Dialect.DUCKDB, IN_DUCKDB)):
        for name, text in (rule for rules in table.values() for rule in rules.items()):
            kind = type(read_statement(text.format(db="d", fresh="f"), dialect))
            assert kind.__name__ == name
            ruled.add(kind)
    # No SQL spells the statements of a load.
    spelled = (kind for kind in kinds_under(Statement) if ".loads." not in kind.__module__)
    assert ruled == {kind for kind in spelled if not inspect.isabstract(kind)}


@pytest.mark.parametrize(("least", "route", "sent"), flat(REST))
def test_rest(world, least, route, sent):
    scene = Scene(world, route)
    method, path = scene.fill(route).split()
    url = f"http://testserver{path}" if path.startswith("/") else path
    content = {"params" if method == "GET" else "json": scene.fill(sent)}
    if route == "PUT object_policy/remove":
        ok(world.rig.api.put("object_policy/add", **content))
    if route == "DELETE users/{user}/provider_account":
        ok(world.rig.api.put(url, json={"subject": scene.fresh}))
    for role in list(Role)[:least]:
        answer = world.api[role].request(method, url, **content)
        if route.endswith("partition_sensor") and role is Role.USER:
            assert "lacks SELECT" in answer.text
        else:
            assert answer.status_code in ((403, 404) if role else (401,)), (role, answer.text)
    client = scene.logged_in(least) if route == "DELETE login" else world.api[least]
    answer = client.request(method, url, **content)
    if route in ("POST imports/hive", "POST imports/pg_cron"):
        assert answer.json()["error"]["field"] == "cluster"  # It has no such scheduler.
    else:
        assert answer.is_success, answer.text


@pytest.mark.parametrize(("least", "route", "sent"), flat(CONSOLE))
def test_the_console(world, least, route, sent):
    scene = Scene(world, route)
    method, path = scene.fill(route).split()
    fields = scene.fill(sent)
    if sent is EDITED:
        forms = world.visitors[Role.ADMIN].get(path).forms.values()
        [form] = [form for form in forms if "step0" in form]
        fields = form | {"step0": "SELECT 2"} | ({} if path.endswith("edit") else fields)

    def ask(role):
        if role:
            client, csrf = world.visitors[role].client, world.visitors[role].csrf
        else:
            client = world.rig.client(None, base="/")
            csrf = Page(client.get("/sign-in")).forms["/sign-in"]["csrf"]
        if method == "GET":
            return Page(client.get(path, params=fields))
        return Page(client.post(path, data=fields | {"csrf": csrf}))

    for role in list(Role)[:least]:
        page = ask(role)
        assert REFUSED.search(page.text) or page.status in (403, 404) or page.path == "/sign-in"
        assert (page.path == "/sign-in") == (role is Role.ANYONE)
    page = ask(least)
    # No provider answers here, so its two routes end on the sign-in page with the reason.
    assert page.status == (401 if path.startswith("/sign-in/") else 200), page.text
    assert not REFUSED.search(page.text)


@pytest.mark.parametrize(("least", "statement"), [rule[1:] for rule in SQL])
def test_sql(world, least, statement):
    statement = Scene(world, statement).fill(statement)
    for role in list(Role)[Role.MEMBER : least]:
        with pytest.raises((Denied, NotFound)):
            world.rig.sql(statement, role.name.lower())
    world.rig.sql(statement, least.name.lower())


@pytest.mark.parametrize(("least", "statement"), [rule[1:] for rule in SQL])
def test_the_hive_port(world, port, least, statement):
    statement = Scene(world, statement).fill(statement)

    def execute(role):
        with closing(port.as_user(role.name.lower(), world.tokens[role]).pyhive()) as connection:
            connection.cursor().execute(statement)

    for role in list(Role)[Role.MEMBER : least]:
        with pytest.raises(OperationalError, match=REFUSED):
            execute(role)
    execute(least)


@pytest.mark.services
@pytest.mark.parametrize(("least", "kind", "statement"), flat(IN_HIVE))
def test_the_warehouse(world, least, kind, statement):
    statement = Scene(world, kind).fill(statement)
    for role in list(Role)[Role.MEMBER : least]:
        with pytest.raises(Denied):
            world.rig.sql(statement, role.name.lower())
    world.rig.sql(statement, least.name.lower())


@pytest.mark.services
@pytest.mark.parametrize(("least", "kind", "statement"), flat(IN_DUCKDB))
def test_the_duckdb_dialect(world, least, kind, statement):
    scene, admin = Scene(world, kind), world.rig.api
    body = {"sql": scene.fill(statement), "dialect": "duckdb"}
    ok(admin.post("roles", json={"name": scene.fresh, "policies": [allow(["use_duckdb"])]}))
    group = {"name": scene.fresh, "members": "user,owner", "roles": scene.fresh}
    ok(admin.post("groups", json=group))
    try:
        for role in list(Role)[Role.MEMBER : least]:
            assert world.api[role].post("sql", json=body).status_code == 403
        ok(world.api[least].post("sql", json=body))
    finally:
        ok(admin.delete(f"groups/{scene.fresh}"))


def test_the_hive_port_opens_for_any_member_and_lists_only_what_they_may_use(world, port):
    def tables_seen_by(role):
        with closing(port.as_user(role.name.lower(), world.tokens[role]).impyla()) as connection:
            cursor = connection.cursor()
            return cursor.table_exists("owned")

    port.as_user("member", world.tokens[Role.MEMBER]).pyhive().close()
    assert (tables_seen_by(Role.USER), tables_seen_by(Role.OWNER)) == (False, True)
