import pytest

from tests.faults.trial import Site


@pytest.fixture
def site(tmp_path, postgres):
    with Site(tmp_path, postgres) as site:
        yield site
