"""The manual's examples work, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from querybeat import Client
from querybeat.client.replies import Routes
from querybeat.config import Config, loading
from querybeat.config.home import Home
from querybeat.config.settings import ClusterConfig

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
RECIPES = ROOT / "docs/recipes.md"  # It needs services, so it has tests of its own.
BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def examples(page, *languages):
    blocks = BLOCK.findall(page.read_text())
    return [(language, text) for _, language, text in blocks if language in languages]


def each_page_with(language):
    pages = [page for page in PAGES if examples(page, language)]
    if language == "sql":
        pages.remove(RECIPES)
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@each_page_with("sql")
def test_its_sql_runs_without_a_failure(page, rig):
    for _, script in examples(page, "sql"):
        rig.sql(script)
        rig.settle()
    rig.advance(days=1)
    assert "failed" not in rig.states()


@pytest.mark.services
@each_page_with("sh")
def test_its_commands_succeed(page, server, tmp_path):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "QUERYBEAT_HOME": str(server.home),
        "QUERYBEAT_URL": server.url,
        "QUERYBEAT_TOKEN": server.token,
        "no_proxy": "127.0.0.1",
    }
    for language, script in examples(page, "sql", "sh"):
        command = ["querybeat", "sql"] if language == "sql" else ["bash", "-e"]
        done = subprocess.run(
            command, input=script, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.services
def test_the_python_client_s_page_runs_and_names_every_method(server):
    page = ROOT / "docs/python.md"
    script = "".join(text for _, text in examples(page, "python"))
    environment = os.environ | {"QUERYBEAT_URL": server.url, "QUERYBEAT_TOKEN": server.token}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)

    for name, routes in vars(Client()).items():
        if isinstance(routes, Routes):
            [row] = re.findall(rf"^\| `{name}` \|(.*)", page.read_text(), re.MULTILINE)
            methods = {each for each in vars(type(routes)) if not each.startswith("_")}
            assert set(re.findall(r"`(\w+)`", row)) == methods


@each_page_with("toml")
def test_its_settings_load(page, tmp_path, monkeypatch):
    home = Home(tmp_path)
    for _, toml in examples(page, "toml"):
        for name in re.findall(r"\$\{(\w+)\}", toml):
            monkeypatch.setenv(name, "secret")
        for name in re.findall(r"\$\{file:([^}]+)\}", toml):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text("secret" * 6)
        home.configuration.unlink(missing_ok=True)
        defaults = loading.load(home)
        home.configuration.write_text(toml)
        assert loading.load(home) != defaults


def test_every_setting_is_described():
    for section, page in ((Config, "configuration.md"), (ClusterConfig, "clusters.md")):
        words = re.findall(r"\w+", (ROOT / "docs" / page).read_text())
        assert set(section.model_fields) <= set(words)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    reached = {ROOT / "README.md"}
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
            reached.add(target)
    assert reached >= set(PAGES)
