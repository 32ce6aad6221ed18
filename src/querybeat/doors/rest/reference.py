"""The page at /api/docs, made from the OpenAPI document. It loads no script, font or style."""

from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files
from json import dumps

from jinja2 import Environment
from markupsafe import Markup

from querybeat.doors.rest.common import PREFIX
from querybeat.doors.rest.shapes import Json

_FIRST_TAGS = ("scheduler", "actions", "commands", "sensors", "sql")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    place: str  # path, query, header or body
    type: Markup
    required: bool
    default: str
    description: str


@dataclass(frozen=True, slots=True)
class Operation:
    anchor: str
    method: str
    path: str
    summary: str
    description: str
    fields: list[Field]
    example: str | None  # A body.


def render(document: Json, base_url: str) -> str:
    reader = _Reader(document)
    sections: dict[str, list[Operation]] = defaultdict(list, {tag: [] for tag in _FIRST_TAGS})
    for path, methods in document["paths"].items():
        for method, described in methods.items():
            tag = described.get("tags", ["other"])[0]
            sections[tag].append(reader.operation(method, path, described))
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["prose"] = _prose
    source = files(__package__).joinpath("reference.html").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        info=document["info"],
        base_url=base_url,
        prefix=PREFIX,
        sections=sections,
        objects=reader.linked_objects(),
    )


def _prose(text: str) -> Markup:
    """Text between backticks is code."""
    parts = text.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part
        for index, part in enumerate(parts)
    )


class _Reader:
    def __init__(self, document: Json) -> None:
        self._schemas: dict[str, Json] = document["components"]["schemas"]
        self._linked: list[str] = []

    def operation(self, method: str, path: str, described: Json) -> Operation:
        fields = [
            self._field(each["name"], each["in"], each["schema"], each.get("required", False))
            for each in described.get("parameters", [])
        ]
        content = described.get("requestBody", {}).get("content", {})
        body = self._resolved(content.get("application/json", {}).get("schema", {}))
        example = body.get("examples", [None])[0]
        return Operation(
            anchor=described["operationId"],
            method=method.upper(),
            path=path,
            summary=described["summary"].capitalize(),
            description=described.get("description", ""),
            fields=fields + self._properties(body),
            example=example and dumps(example, indent=2),
        )

    def linked_objects(self) -> dict[str, list[Field]]:
        """Those that the fields so far refer to, and those that these refer to in turn."""
        return {name: self._properties(self._schemas[name]) for name in self._linked}

    def _resolved(self, schema: Json) -> Json:
        schema = schema.get("anyOf", [schema])[0]
        return self._schemas[_name(schema)] if "$ref" in schema else schema

    def _properties(self, schema: Json) -> list[Field]:
        return [
            self._field(name, "body", each, name in schema.get("required", []))
            for name, each in schema.get("properties", {}).items()
        ]

    def _field(self, name: str, place: str, schema: Json, required: bool) -> Field:
        default = schema.get("default")
        shown = "" if default in (None, "", [], {}) else dumps(default)
        description = schema.get("description", "")
        return Field(name, place, self._type(schema), required, shown, description)

    def _type(self, schema: Json) -> Markup:
        if "anyOf" in schema:
            choices = [each for each in schema["anyOf"] if each.get("type") != "null"]
            return Markup(" or ").join(map(self._type, choices))
        if "$ref" in schema:
            name = _name(schema)
            if "properties" not in self._schemas[name]:
                return self._type(self._schemas[name])
            if name not in self._linked:
                self._linked.append(name)
            return Markup('<a href="#{0}">{0}</a>').format(name)
        if "enum" in schema or "const" in schema:
            return Markup(" | ").join(schema.get("enum") or [schema["const"]])
        if schema.get("type") == "array":
            return Markup("list of ") + self._type(schema.get("items", {}))
        return Markup.escape(schema.get("type", "any"))


def _name(reference: Json) -> str:
    return str(reference["$ref"]).rpartition("/")[2]
