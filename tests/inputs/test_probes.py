import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from querybeat.config import StorageConfig
from querybeat.engines.protocol import MissingTable, Unreachable
from querybeat.errors import NotFound
from querybeat.inputs.probes import Prober
from querybeat.inputs.resolve import AwaitedFile, AwaitedPartition
from querybeat.model.identity import Identity
from querybeat.model.inputs import InputReport
from querybeat.storage import Storage

NOW = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture
def data(tmp_path):
    return Mock(wraps=Storage([str(tmp_path)], StorageConfig()))


@pytest.fixture
def engine():
    """Counts calls. Every table has the partition dt=1 alone."""
    engine = Mock(spec=["has_partitions"])
    engine.has_partitions.side_effect = lambda *call: [spec == {"dt": "1"} for spec in call[-1]]
    return engine


def prober_of(data, engine=None, **options):
    return Prober(data, lambda _: engine, fresh_for=timedelta(seconds=5), **options)


def look(prober, *items, seconds=0, user="ann", cluster="default"):
    wanted = [AwaitedFile(item) if isinstance(item, str) else item for item in items]
    now = NOW + timedelta(seconds=seconds)
    return prober.look(wanted, cluster=cluster, identity=Identity(user=user), now=now)


def partition(table, dt):
    return AwaitedPartition("db", table, (("dt", dt),))


@pytest.mark.parametrize("kind", ["local", "s3", pytest.param("azure", marks=pytest.mark.services)])
def test_a_file_is_missing_until_its_flag_arrives(kind, request, tmp_path):
    root, config = f"{tmp_path}/", StorageConfig()
    if kind != "local":
        server = request.getfixturevalue(kind)
        root, config = server.url(server.new_bucket()), server.config
    data = Storage([root], config)
    prober = prober_of(data)
    folder, flag = f"{root}day=1", f"{root}day=1/_SUCCESS"

    data.write("day=1/part-0", b"rows")
    assert look(prober, folder, flag) == InputReport(found=(folder,), missing=(flag,))
    data.write(flag, b"")
    assert not look(prober, folder, flag, seconds=4).ready
    assert look(prober, folder, flag, seconds=5) == InputReport(found=(folder, flag))


def test_spellings_and_users_share_one_file_probe(data, tmp_path):
    prober = prober_of(data)
    assert look(prober, "a").missing == ("a",)
    assert look(prober, f"file://{tmp_path}/a", user="bob").missing == (f"file://{tmp_path}/a",)
    assert data.has_data.call_count == 1


def test_a_probe_in_flight_is_not_repeated_and_holds_up_no_other(data):
    entered, release = threading.Event(), threading.Event()

    def has_data(location):
        if location.endswith("slow"):
            entered.set()
            assert release.wait(60)
        return True

    data.has_data.side_effect = has_data
    prober = prober_of(data)
    with ThreadPoolExecutor(4) as pool:
        looks = [pool.submit(look, prober, "slow")]
        assert entered.wait(60)
        looks += [pool.submit(look, prober, "slow") for _ in range(3)]
        assert look(prober, "quick").ready
        release.set()
    assert [each.result().found for each in looks] == [("slow",)] * 4
    assert data.has_data.call_count == 2


def test_the_oldest_answers_are_forgotten(data):
    prober = prober_of(data, capacity=2)
    assert look(prober, "a", "b", "c").missing == ("a", "b", "c")
    look(prober, "c")
    assert data.has_data.call_count == 3
    look(prober, "a")
    assert data.has_data.call_count == 4


def test_a_failing_bucket_is_an_error_asked_once_and_others_are_still_seen(s3):
    bucket = s3.new_bucket()
    s3.put(bucket, "f")
    data = Mock(wraps=Storage([s3.url(bucket), "s3://no-such-bucket"], s3.config))
    lost = [f"s3://no-such-bucket/{n}" for n in range(3)]

    report = look(prober_of(data), *lost, "s3://elsewhere/f", "f")

    assert (report.found, report.missing) == (("f",), ())
    for label, error in zip(lost, report.errors[:3], strict=True):
        assert error.startswith(f"{label}: ")
        assert error.endswith("s3://no-such-bucket does not exist.")
    assert "outside data_roots" in report.errors[3]
    assert data.has_data.call_count == 2


def test_one_call_a_table_shared_by_one_user_on_one_cluster(data, engine):
    prober = prober_of(data, engine)
    items = partition("t", "1"), partition("u", "1"), partition("t", "2")
    assert look(prober, *items) == InputReport(("db.t/dt=1", "db.u/dt=1"), ("db.t/dt=2",))
    assert engine.has_partitions.call_count == 2

    look(prober, *items, partition("t", "3"))
    engine.has_partitions.assert_called_with(Identity(user="ann"), "db", "t", [{"dt": "3"}])
    look(prober, items[0], user="bob")
    look(prober, items[0], cluster="other")
    assert engine.has_partitions.call_count == 5


def test_a_missing_table_is_an_error_of_its_own(data, engine):
    engine.has_partitions.side_effect = [MissingTable("No table\ndb.t."), [True]]
    report = look(prober_of(data, engine), partition("t", "1"), partition("u", "1"))
    assert report == InputReport(found=("db.u/dt=1",), errors=("db.t/dt=1: No table db.t.",))


@pytest.mark.parametrize(
    ("error", "cause"),
    [(Unreachable("It is down."), "It is down."), (OSError("password=hush"), "OSError")],
)
def test_a_dead_cluster_is_asked_once(data, engine, error, cause):
    engine.has_partitions.side_effect = error
    report = look(prober_of(data, engine), partition("t", "1"), partition("u", "1"))
    assert [cause in text and "hush" not in text for text in report.errors] == [True, True]
    assert engine.has_partitions.call_count == 1


def test_an_unknown_cluster_fails_partitions_alone(data):
    prober = Prober(data, Mock(side_effect=NotFound("No cluster.")), fresh_for=timedelta(0))
    report = look(prober, "f", partition("t", "1"))
    assert report == InputReport(missing=("f",), errors=("db.t/dt=1: No cluster.",))
