"""Short ways to run the grammar of scheduled queries."""

import pytest

from querybeat.errors import Invalid
from querybeat.sql.grammar import parse
from querybeat.sql.quoting import Quoting


def quoting_of(cluster):
    return Quoting.STANDARD if cluster == "reports" else Quoting.HIVE


def statement(text):
    return parse(text, 0, quoting_of)[0]


def create(clauses, body="SELECT 1"):
    return statement(f"CREATE SCHEDULED QUERY job {clauses} AS {body}")


def definition(clauses="EVERY HOUR", body="SELECT 1"):
    return create(clauses, body).draft(cluster="default", database=None).definition


def altered(before, change):
    return statement(f"ALTER SCHEDULED QUERY job {change}").apply(before)


def refusal(text):
    with pytest.raises(Invalid) as caught:
        statement(text)
    return caught.value
