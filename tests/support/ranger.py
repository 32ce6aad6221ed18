"""A loopback server that gives Ranger Admin's documented download replies, and their parts."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from querybeat.access.ranger import service_definition

HIVE, SCHEDULES = "cm_hive", "cm_querybeat"
_HIVE_TYPES = ["select", "update", "create", "drop", "alter", "index", "lock", "read", "write"]
_DEFINITIONS = {
    HIVE: {
        "name": "hive",
        "accessTypes": [
            *({"name": name, "impliedGrants": []} for name in _HIVE_TYPES),
            {"name": "all", "impliedGrants": _HIVE_TYPES},
        ],
    },
    SCHEDULES: json.loads(service_definition()),
}


def item(accesses, *, users=(), groups=(), roles=(), **more):
    return {
        "accesses": [{"type": name, "isAllowed": True} for name in accesses.split()],
        "users": list(users),
        "groups": list(groups),
        "roles": list(roles),
        "conditions": [],
        "delegateAdmin": False,
        **more,
    }


def resources(**levels):
    """A value that starts with `!` excludes, and a URL that ends in `/` is recursive."""
    return {
        level: {
            "values": text.removeprefix("!").split(","),
            "isExcludes": text.startswith("!"),
            "isRecursive": text.endswith("/"),
        }
        for level, text in levels.items()
    }


def table(path):
    return resources(**dict(zip(("database", "table", "column"), path.split("."), strict=False)))


def schedule(name, namespace="hive"):
    return resources(namespace=namespace, schedule=name)


def policy(on, *allow, name="a policy", **more):
    return {
        "name": name,
        "isEnabled": True,
        "policyType": 0,
        "policyPriority": 0,
        "resources": on,
        "policyItems": list(allow),
        "denyPolicyItems": [],
        "allowExceptions": [],
        "denyExceptions": [],
        "zoneName": "",
        "isDenyAllElse": False,
        **more,
    }


def role(name, *, users=(), groups=(), roles=()):
    members = {"users": users, "groups": groups, "roles": roles}
    listed = {
        kind: [{"name": each, "isAdmin": False} for each in names]
        for kind, names in members.items()
    }
    return {"name": name, **listed}


def envelope(service, policies, **more):
    return {
        "serviceName": service,
        "serviceId": 1,
        "policyVersion": 1,
        "policies": list(policies),
        "serviceDef": _DEFINITIONS[service],
        "auditMode": "audit-default",
        **more,
    }


class RangerAdmin(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.services = {}
        self.roles = None
        self.login = None  # "user:password", if downloads need one.
        self.fault = None  # A status and a body, given in place of every answer.
        self.answered = []  # The path and status of each request.
        self._version = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, service, *policies, **more):
        self._version += 1
        self.services[service] = envelope(service, policies, policyVersion=self._version, **more)

    def publish_roles(self, *roles):
        self._version += 1
        self.roles = {"roleVersion": self._version, "rangerRoles": list(roles)}

    def stop(self):
        self.shutdown()
        self.server_close()

    def answer(self, path, query, authorization):
        if self.fault:
            return self.fault
        if self.login:
            expected = "Basic " + base64.b64encode(self.login.encode()).decode()
            if "/secure/" not in path:
                return 400, "Unauthenticated access not allowed"
            if authorization != expected:
                return 401, '{"statusCode": 401, "msgDesc": "Authentication Failed"}'
        route, _, service = path.replace("/secure/", "/").rpartition("/")
        if service not in self.services:
            return 404, f'"RANGER_ERROR_SERVICE_NOT_FOUND: ServiceName={service}"'
        if route == "/service/plugins/policies/download":
            return _unless_known(self.services[service], "policyVersion", query["lastKnownVersion"])
        if route == "/service/roles/download":
            return _unless_known(self.roles, "roleVersion", query["lastKnownRoleVersion"])
        return 404, ""


def _unless_known(document, version, known):
    if document is None or document[version] == int(known):
        return 304, ""
    return 200, json.dumps(document)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        status, body = self.server.answer(
            unquote(url.path), dict(parse_qsl(url.query)), self.headers["Authorization"]
        )
        self.server.answered.append((url.path, status))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
