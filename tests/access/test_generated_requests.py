"""Requests that schemathesis makes up from our OpenAPI document get no 500, and all end."""

import os
from contextlib import closing, suppress

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis.generation import GenerationMode

from tests.access.people import allow, ok, sign_up
from tests.support.qubole import create, hive
from tests.support.rig import START, HandClock, Rig, at

pytestmark = [pytest.mark.services, pytest.mark.timeout(900)]

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
# Never `manage_channels` or `run_process`: made-up text must not become a host or a program.
RIGHTS = ["alter", "execute", "drop", "read_output", "manage", "manage_users", "read_audit"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("generated"), HandClock(at(START)))) as rig:
        create(rig, hive())
        rig.settle()
        client = sign_up(rig, "fuzzer", allow(RIGHTS))
        yield client


@pytest.mark.parametrize("mode", GenerationMode)
def test_no_request_breaks_the_node(client, mode):
    document = ok(client.get("http://testserver/api/openapi.json"))
    operations = [
        each.ok() for each in schemathesis.openapi.from_dict(document).get_all_operations()
    ]
    faults, reached = {}, set()
    for operation in operations:

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode), st.booleans())
        def send(case, on_what_exists):
            if on_what_exists:
                case.path_parameters = dict.fromkeys(case.path_parameters, 1)
            request = case.as_transport_kwargs(base_url="http://testserver")
            body = {key: request[key] for key in ("json", "params") if request.get(key)}
            answer = client.request(request["method"], request["url"], **body)
            reached.add(case.operation.label)
            if answer.status_code >= 500:
                faults[case.operation.label] = (request, answer.text)

        with suppress(Unsatisfiable):  # A route that takes no input has no wrong one.
            send()
    assert len(reached) > (100 if mode is GenerationMode.POSITIVE else 50)
    assert not faults
    assert client.get("whoami").status_code in (200, 401)
