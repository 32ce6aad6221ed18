import shutil
from contextlib import closing

import pytest

from tests.support.views import Embedded


@pytest.fixture
def data(rig):
    """The folder that SQL may touch."""
    return rig.home.path / "data"


@pytest.fixture
def table_on(shared_rig):
    """`table_on(definition, *files)` makes the external table `t` anew, and answers its rig."""
    folder = shared_rig.home.data / "t"

    def make(definition, *files):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for number, content in enumerate(files):
            saved = content.encode() if isinstance(content, str) else content
            (folder / f"f{number}").write_bytes(saved)
        shared_rig.sql(f"CREATE OR REPLACE EXTERNAL TABLE t {definition} LOCATION 't'")
        return shared_rig

    return make


@pytest.fixture(scope="module")
def _engine(tmp_path_factory):
    with closing(Embedded(tmp_path_factory.mktemp("engine"))) as engine:
        yield engine


@pytest.fixture
def engine(_engine):
    """The engine alone, with no tables."""
    yield _engine
    for name, kind in _engine.rows("SHOW EXTENDED TABLES"):
        _engine.run(f"DROP {'VIEW' if kind == 'VIRTUAL_VIEW' else 'TABLE'} {name}")
    shutil.rmtree(_engine.data)
    _engine.data.mkdir()
