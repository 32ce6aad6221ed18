import random
from functools import partial
from itertools import product
from unittest.mock import Mock

import pytest

from querybeat.config import StorageConfig
from querybeat.engines.protocol import MissingTable, Unreachable
from querybeat.errors import Denied, Invalid, NotFound
from querybeat.inputs.probes import Prober
from querybeat.inputs.resolve import AwaitedFile, AwaitedPartition
from querybeat.model.identity import Identity
from querybeat.model.inputs import InputReport
from querybeat.storage import Storage
from querybeat.storage.roots import within
from querybeat.storage.vacancies import Page, vacant_keys
from tests.support.object_stores import requests_to_moto


def counting(storage):
    storage.has_data = Mock(wraps=storage.has_data)
    return storage


@pytest.fixture
def data(tmp_path):
    return counting(Storage([str(tmp_path)], StorageConfig()))


@pytest.fixture
def engine():
    """Counts calls. Every table has the partition dt=1 alone."""
    engine = Mock(spec=["has_partitions"])
    engine.has_partitions.side_effect = lambda *call: [spec == {"dt": "1"} for spec in call[-1]]
    return engine


def prober_of(data, engine=None):
    return Prober(data, lambda _: engine)


def look(prober, *items, user="ann", cluster="default"):
    wanted = [AwaitedFile(item) if isinstance(item, str) else item for item in items]
    return prober.look(wanted, cluster=cluster, identity=Identity(user=user))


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
    assert look(prober_of(data), folder, flag) == InputReport(found=(folder, flag))


def test_spellings_and_users_share_one_file_probe(data, tmp_path):
    data.write("a", b"")
    prober = prober_of(data)
    assert look(prober, "a").found == ("a",)
    assert look(prober, f"file://{tmp_path}/a", user="bob").found == (f"file://{tmp_path}/a",)
    assert data.has_data.call_count == 1


def test_files_that_are_not_there_cost_no_walk(data, tmp_path):
    (tmp_path / "empty").mkdir()
    assert look(prober_of(data), "empty", "a/b", "a/c").missing == ("empty", "a/b", "a/c")
    assert data.has_data.call_count == 0


def test_a_survey_resolves_as_the_storage_does(tmp_path):
    root = tmp_path / "root"
    (root / "a/b").mkdir(parents=True)
    (root / "a/file").touch()
    links = {"to_b": "a/b", "a/up": "..", "out": tmp_path, "loose": "a/none", "top": "/"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    storage = Storage([str(root)], StorageConfig())
    survey = storage.survey()

    def outcome(resolve, location):
        try:
            return resolve(location)
        except Denied as error:
            return str(error)

    names = ["a", "up", "file", "to_b", "out", "loose", "top", "root", "none", ".", ""]
    for location in (f"{root}/{'/'.join(parts)}" for parts in product(names, repeat=3)):
        seen = outcome(lambda each: survey.locate(each).real, location)
        assert seen == outcome(storage.resolve, location)


def test_a_very_deep_path_is_only_missing(data):
    deep = "a/" * 1500 + "f"
    assert look(prober_of(data), deep).missing == (deep,)


def test_listings_find_vacant_only_what_is():
    names = ["a", "a-", "a0", "b", "é", " ", "%"]
    paths = ["/".join(parts) for depth in (1, 2, 3) for parts in product(names, repeat=depth)]
    for seed in range(100):
        chance = random.Random(seed)
        stored, wanted = sorted(chance.sample(paths, 60)), chance.sample(paths, 80)

        def page_of(prefix, after, stored=stored, size=chance.choice([1, 5, 100])):  # noqa: B008
            rest = [key for key in stored if key.startswith(prefix) and key > after]
            return Page(rest[:size], len(rest) <= size)

        vacant = {key for key in wanted if not any(within(each, key) for each in stored)}
        assert set(vacant_keys(wanted, page_of)) <= vacant
        assert set(vacant_keys(wanted, partial(page_of, size=100))) == vacant


@pytest.mark.slow
def test_expected_files_on_s3_share_a_listing(s3):
    bucket = s3.new_bucket()
    for key in ("in/07/part-0", "in/07/_SUCCESS", "in/08/part-0"):
        s3.put(bucket, key)
    prober = prober_of(Storage([s3.url(bucket)], s3.config))
    flags = [f"in/{number:02}/_SUCCESS" for number in range(50)]
    prober.expect(map(AwaitedFile, flags), cluster="default", user="ann")
    with requests_to_moto() as requests:
        assert [flag for flag in flags if look(prober, flag).ready] == ["in/07/_SUCCESS"]
    assert len(requests) == 4  # The listing, and three to tell the empty flag from a folder.


def test_expected_partitions_share_a_query_unless_it_fails(data, engine):
    items = [partition("t", dt) for dt in "123"]
    prober = prober_of(data, engine)
    prober.expect(items, cluster="default", user="ann")
    assert [look(prober, item).ready for item in items] == [True, False, False]
    assert engine.has_partitions.call_count == 1

    engine.has_partitions.side_effect = [Invalid("Bad."), [True], Invalid("Bad."), [False]]
    prober = prober_of(data, engine)
    prober.expect(items, cluster="default", user="ann")
    assert [look(prober, item).errors for item in items] == [(), ("db.t/dt=2: Bad.",), ()]


def test_a_failing_bucket_is_an_error_asked_once_and_others_are_still_seen(s3):
    bucket = s3.new_bucket()
    s3.put(bucket, "f")
    data = counting(Storage([s3.url(bucket), "s3://no-such-bucket"], s3.config))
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
    prober = Prober(data, Mock(side_effect=NotFound("No cluster.")))
    report = look(prober, "f", partition("t", "1"))
    assert report == InputReport(missing=("f",), errors=("db.t/dt=1: No cluster.",))
