import shutil

import pytest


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
