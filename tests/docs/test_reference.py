"""The reference lists what the product has, and nothing else."""

import re
import tomllib
from dataclasses import fields
from importlib import import_module

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

import tasks.cli  # noqa: F401 - it adds the cluster's commands
from crawler.cli.app import MODULES, app
from crawler.model import EVENT_TYPES
from crawler.policy.rules import Policy
from crawler.settings import MIB, Settings
from crawler.web.app import create_app
from tests.support.processes import ROOT
from tests.support.web import serving

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def rows(page, first_heading):
    """The cells of each row in those of a page's tables whose first column has this heading."""
    tables = re.findall(rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", read(page), re.MULTILINE)
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in "".join(tables).splitlines()]


def read(page):
    return (ROOT / f"docs/{page}.md").read_text()


def code_in(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_settings():
    listed = [name.lower() for names, *_ in rows("settings", "Name") for name in code_in(names)]
    assert sorted(listed) == sorted(Settings.model_fields)


def test_the_settings_numeric_defaults():
    for names, _, defaults in rows("settings", "Name"):
        for position, name in enumerate(code_in(names)):
            default = Settings.model_fields[name.lower()].default
            if type(default) in (int, float):
                # One figure stands for all of a row's settings, or each has its own.
                stated = defaults.split("; ")[position if "; " in defaults else 0]
                assert stated in (f"{default:,}", f"{default / MIB:g} MiB"), name


def test_policy_fields():
    assert [field.name for field in fields(Policy) if f"`{field.name}`" not in read("schedule")] == []


def options_of_each_command(group, prefix=""):
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        if not is_group or command.invoke_without_command:
            options = {each.opts[0] for each in command.params if each.param_type_name == "option"}
            yield prefix + name, options - {"--json"}
        if is_group:
            yield from options_of_each_command(command, f"{prefix}{name} ")


def test_commands_and_their_options():
    for module in MODULES:
        import_module(f"crawler.cli.{module}")
    listed = {
        re.match(r"[a-z][a-z -]*", usage)[0].strip(): set(code_in(options))
        for usages, _, options in rows("commands", "Command")
        for usage in code_in(usages)
    }
    assert listed == dict(options_of_each_command(get_command(app)))


def without_parameter_names(text):
    return re.sub(r"{\w+}", "{}", text)


def test_routes(crawler):
    served = {
        f"{method.upper()} {without_parameter_names(path)}"
        for path, methods in create_app(crawler.services).openapi()["paths"].items()
        for method in methods
    }
    cells = [routes for page in ("api", "deploy", "webhooks", "outputs") for routes, _ in rows(page, "Route")]
    assert set(re.findall(r"`([A-Z]+ /[^?`]+)", without_parameter_names(" ".join(cells)))) == served


def test_event_types():
    assert sorted(name for names, _ in rows("api", "`type`") for name in code_in(names)) == sorted(
        EVENT_TYPES
    )


def test_metrics(new_crawler, postgres_url, redis_server):
    crawler = new_crawler(
        database_url=postgres_url, redis_url=redis_server.url, public_url="http://127.0.0.1"
    )
    with serving(crawler) as client:
        served = re.findall(r"^# TYPE feedwright_(\w+)", client.get("/metrics").text, re.MULTILINE)
    assert sorted(name for names, *_ in rows("monitoring", "Metric") for name in code_in(names)) == sorted(
        served
    )


def test_the_changelog_starts_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"^## (\d\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version


def anchors(page):
    tokens = MarkdownIt().parse(page.read_text())
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_the_settings_that_a_page_names_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    assert {
        name.lower().removesuffix("_file") for name in re.findall(r"FEEDWRIGHT_([A-Z_]+)", text)
    } <= Settings.model_fields.keys()
