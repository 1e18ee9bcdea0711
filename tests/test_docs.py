"""The manual's examples run, in order, in an empty folder.

A block with a title is written to that file, `sh` and `python` blocks are run, and `text` is not.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [
    page
    for page in PAGES
    if {"sh", "python"} & {b[0] for b in BLOCK.findall(page.read_text("utf-8"))}
]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    script = ["import pathlib, subprocess"]
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            script.append(f"pathlib.Path({title!r}).parent.mkdir(parents=True, exist_ok=True)")
            script.append(f"pathlib.Path({title!r}).write_text({text!r}, 'utf-8')")
        elif language == "sh":
            script.append(f"subprocess.run(['bash', '-e', '-c', {text!r}], check=True)")
        elif language == "python":
            script.append(text)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "WANDB_MODE": "disabled"}
    command = [sys.executable, "-c", "\n".join(script)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        text = BLOCK.sub("", page.read_text("utf-8"))
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
