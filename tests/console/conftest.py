import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import signed_in
from tests.support.console import Visitor
from tests.support.server import Server

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def admin(rig):
    return Visitor(rig)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("console")) as server:
        yield server


@pytest.fixture
def page(browser, node):
    with signed_in(browser, node) as page:
        yield page
