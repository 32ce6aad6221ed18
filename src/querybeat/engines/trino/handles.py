"""What another node needs to follow a query and to go on in its session, as text."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from trino.client import ClientSession, TrinoRequest, TrinoStatus

# The server keeps none of a session: all of it travels in each request's headers.
_SESSION_STATE = (
    *("authorization_user", "catalog", "schema", "transaction_id"),
    *("properties", "prepared_statements", "roles"),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Handle:
    coordinator: str  # As the node that sent the query reaches it.
    query_id: str
    info_uri: str
    next_uri: str  # Whoever has it can read the query's rows.
    user: str
    session: dict[str, Any]

    @classmethod
    def of(cls, request: TrinoRequest, state: ClientSession, status: TrinoStatus) -> Self:
        return cls(
            coordinator=request.get_url(""),
            query_id=status.id,
            info_uri=status.info_uri,
            next_uri=str(status.next_uri),
            user=state.user,
            session={name: getattr(state, name) for name in _SESSION_STATE},
        )

    @classmethod
    def load(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def dump(self) -> str:
        return json.dumps(asdict(self))

    def restore(self, state: ClientSession) -> None:
        for name, value in self.session.items():
            setattr(state, name, value)

    def status(self, request: TrinoRequest) -> TrinoStatus:
        """A node with another address for the cluster asks there, and nowhere else."""
        uri = self.next_uri
        if request.get_url("") != self.coordinator:
            uri = request.get_url(urlsplit(uri)._replace(scheme="", netloc="").geturl())
        return _status(self.query_id, self.info_uri, next_uri=uri)


def dump_page(page: TrinoStatus) -> str:
    return json.dumps({"columns": page.columns, "rows": page.rows})


def load_page(text: str) -> TrinoStatus:
    return _status("", "", **json.loads(text))


def _status(query_id: str, info_uri: str, **known: Any) -> TrinoStatus:
    blank: dict[str, Any] = {"stats": {}, "warnings": [], "rows": [], "columns": []}
    blank |= dict.fromkeys(("next_uri", "update_type", "update_count"))
    return TrinoStatus(id=query_id, info_uri=info_uri, **blank | known)
