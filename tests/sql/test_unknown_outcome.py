import pytest

from querybeat.engines.protocol import UnknownOutcome
from querybeat.warehouse.session import EmbeddedSession


@pytest.mark.parametrize("route", ["sql", "sql/script"])
def test_a_statement_whose_answer_never_came_is_a_504(rig, monkeypatch, route):
    def execute(*_):
        raise UnknownOutcome("The connection broke after the statement was sent.")

    monkeypatch.setattr(EmbeddedSession, "execute", execute)
    answer = rig.api.post(route, json={"sql": "INSERT INTO t VALUES (1)"})
    assert answer.status_code == answer.json()["error"]["error_code"] == 504
