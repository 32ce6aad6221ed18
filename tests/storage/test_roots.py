import subprocess
import sys

import pytest

from querybeat.config import StorageConfig
from querybeat.errors import Denied, Invalid
from querybeat.storage import Storage


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return (tmp_path / "data").resolve()


@pytest.fixture
def storage(data):
    roots = [f"{data}/", "s3a://lake/in/", "wasbs://box@acme.blob.core.windows.net/"]
    return Storage(roots, StorageConfig(), setting="script_roots")


@pytest.mark.parametrize(
    ("location", "canonical"),
    [
        ("a/./b/", "{data}/a/b"),
        ("at-10:30", "{data}/at-10:30"),
        ("file://{data}/a%20b", "{data}/a%20b"),
        ("file:{data}/a", "{data}/a"),
        ("S3N://lake/in//a/", "s3://lake/in/a"),
        ("s3://lake/in", "s3://lake/in"),
        ("s3://lake/in/...", "s3://lake/in/..."),
        ("wasb://box@acme.blob.core.windows.net/a", "az://box/a"),
        ("abfss://box@acme.dfs.core.windows.net/a", "az://box/a"),
        ("az://box/a", "az://box/a"),
    ],
)
def test_each_location_has_one_spelling(storage, data, location, canonical):
    assert storage.resolve(location.format(data=data)) == canonical.format(data=data)


@pytest.mark.parametrize(
    "location",
    [
        "{data}-private/a",
        "{data}/../admin.token",
        "../admin.token",
        "file://{data.parent}",
        "s3://lake/inbox",
        "s3://lake/in/../out",
        "s3://lake",
        "s3://lake2/in",
        "az://box2/a",
        "wasb://box@other.blob.core.windows.net/a",
    ],
)
def test_outside_the_roots_is_denied(storage, data, location):
    with pytest.raises(Denied, match="script_roots"):
        storage.resolve(location.format(data=data))


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("gs://lake/a", "gs://"),
        ("hdfs:///a", "hdfs://"),
        ("file://host/a", "no host"),
        (" ", "empty"),
        ("a\0b", "control characters"),
        ("s3://id:hush@lake/in", "bucket"),
        ("s3://id:hush/more@lake/in", "bucket"),
    ],
)
def test_what_is_no_location_is_refused(storage, location, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        storage.resolve(location)
    assert "hush" not in str(refusal.value)


def test_no_roots_allow_nothing():
    with pytest.raises(Denied, match="data_roots is empty"):
        Storage([], StorageConfig()).resolve("a")


def test_a_link_out_of_the_roots_is_denied(storage, data):
    secret = data.parent / "admin.token"
    secret.write_text("hush")
    (data / "t").mkdir()
    (data / "t/link").symlink_to(secret)
    for ask in (storage.read, storage.delete, storage.exists):
        with pytest.raises(Denied):
            ask("t/link")
    with pytest.raises(Denied):
        storage.files("t")
    storage.delete("t")
    assert secret.read_text() == "hush"


def test_links_within_the_roots_are_followed_without_looping(storage, data):
    storage.write("real/f", b"x")
    (data / "t").mkdir()
    (data / "t/latest").symlink_to(data / "real")
    (data / "t/loop").symlink_to(data / "t")
    assert [file.location for file in storage.files("t", recursive=True)] == [f"{data}/t/latest/f"]


def test_an_empty_folder_does_not_exist(storage, data):
    (data / "t/dt=1").mkdir(parents=True)
    assert not storage.exists("t")
    assert storage.folders("t") == [f"{data}/t/dt=1"]


def test_deleting_a_root_empties_it(storage, data):
    storage.write("t/f", b"x")
    storage.delete(str(data))
    assert list(data.iterdir()) == []


def test_local_use_loads_no_cloud_client(data):
    program = f"""
import sys
from querybeat.config import StorageConfig
from querybeat.storage import Storage
storage = Storage([{str(data)!r}], StorageConfig())
print(storage.exists("f"), storage.filesystems(), "obstore" in sys.modules, "fsspec" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"False [] False False\n"
