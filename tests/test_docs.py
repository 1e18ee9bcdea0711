"""The manual's examples run, and what its pages name exists."""

import multiprocessing
import re
import runpy
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.manual import BLOCK, run_page

ROOT = Path(__file__).parents[1]
CONF = ROOT / "conf"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXTS = {page: page.read_text("utf-8") for page in PAGES}
WITH_EXAMPLES = [
    page
    for page, text in TEXTS.items()
    if {"sh", "shell", "python"} & {block[0] for block in BLOCK.findall(text)}
]


@pytest.fixture(scope="module")
def reader():
    """One process for all pages. Commands change its logging, signals and Hydra."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield process


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, reader, tmp_path):
    reader.submit(run_page, page, tmp_path).result()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_on_a_git_host():
    """`mkdocs build --strict` checks them on the site."""
    broken = []
    for page, text in TEXTS.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in TEXTS[PAGES[0]]] == []


def test_every_figure_is_shown():
    shown = set(re.findall(r"figures/([\w.-]+)\)", "".join(TEXTS.values())))
    assert shown == {path.name for path in ROOT.glob("docs/figures/*")}


def keys(tree, prefix):
    for key, value in tree.items():
        if key not in ("defaults", "_target_", "hydra"):
            is_section = isinstance(value, dict) and value
            yield from keys(value, f"{prefix}{key}.") if is_section else [f"{prefix}{key}"]


def test_the_site_lists_every_choice_and_setting():
    pytest.importorskip("mkdocs")
    page = runpy.run_path(str(ROOT / "scripts/manual_hooks.py"))["settings_page"]()
    names = list(keys(yaml.safe_load((CONF / "config.yaml").read_text("utf-8")), ""))
    for path in CONF.glob("*/*.yaml"):
        group = path.parent.name
        if group != "solution":
            names.append(f"{group}={path.stem}")
        if group != "experiment":
            names += keys(yaml.safe_load(path.read_text("utf-8")), f"{group}.")
    assert len(names) > 200 and [name for name in names if f"`{name}`" not in page] == []


def test_the_choices_and_benchmarks_that_pages_name_exist():
    prose = BLOCK.sub("", "".join(TEXTS.values()))
    choices = re.findall(r"\b(game|mss|ro|oracle|algorithm|best|experiment)=(\w+)[` ]", prose)
    assert choices and [c for c in choices if not (CONF / c[0] / f"{c[1]}.yaml").exists()] == []
    benchmarks = re.findall(r"scripts\.benchmarks\.(\w+)([\w ]*)`", prose)
    assert benchmarks
    for topic, sections in benchmarks:
        source = (ROOT / f"scripts/benchmarks/{topic}.py").read_text("utf-8")
        assert set(sections.split()) <= set(re.findall(r"^def (\w+)", source, re.MULTILINE)), topic
