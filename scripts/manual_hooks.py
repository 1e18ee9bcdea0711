"""MkDocs hooks: the site's pages that are made from files outside docs/, and links to them.

Links are written for a git host. Here each is pointed at the page that shows its target.
"""

import json
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
CONF = ROOT / "conf"
COPIED = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
SETTINGS = "all-settings.md"
GROUPS = "game", "mss", "ro", "oracle", "algorithm", "anneal", "best", "experiment"
LINK = re.compile(r"(?<=\]\()(?!\w+:)([^)#\s]+)")
DIRECTIVE = re.compile(r"^::: (\S+)$", re.MULTILINE)


def on_files(files, config):
    texts = {page: (ROOT / source).read_text("utf-8") for page, source in COPIED.items()}
    for page, text in (texts | {SETTINGS: settings_page()}).items():
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown, page, config, files):
    name = page.file.src_uri
    markdown = DIRECTIVE.sub(lambda d: f"{d[0]}\n    options: {options(name, d[1])}", markdown)
    source = COPIED.get(name, f"docs/{name}")

    def moved(link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        return posixpath.relpath(page_of(target), posixpath.dirname(name) or ".")

    return LINK.sub(moved, markdown)


def options(page, name):
    """How mkdocstrings shows the object `name` on that page, as JSON."""
    if page == "api/methods.md":
        return json.dumps({"members": False, "heading_level": 3})
    stub = ROOT / name.replace(".", "/") / "__init__.pyi"
    if stub.exists():  # lazy_loader makes `__all__` from it, which no reader of the source sees
        return json.dumps({"members": re.findall(r" as (\w+)", stub.read_text("utf-8"))})
    # The fields of results speak for themselves.
    return json.dumps({"show_if_no_docstring": page == "api/run.md" and name != "psro_ro.Run"})


def page_of(path):
    """Where the site shows a path of the repository."""
    if path == "conf":
        return SETTINGS
    if path.startswith("conf/"):
        return f"{SETTINGS}#{path.removeprefix('conf/').replace('/', '')}"
    pages = {source: page for page, source in COPIED.items()}
    return pages.get(path, path.removeprefix("docs/"))


def settings_page():
    head, *own, _ = (CONF / "config.yaml").read_text("utf-8").split("\n\n")
    defaults = dict(re.findall(r"- (\w+): (?!null)(\w+)", head))
    parts = [
        "# All settings",
        "Every choice and key, with its default. [Settings](settings.md) says how to give them.",
        "## The run",
        table("\n".join(own), prefix=""),
    ]
    for group in (*GROUPS, "hydra/launcher"):
        parts.append(f"## {group}")
        if group in defaults:
            parts.append(f"The default is `{defaults[group]}`.")
        if group == "mss":
            parts.append("`solution` takes the same choices, or [`auto`](game-trees.md#jpsro).")
        for path in sorted(CONF.glob(f"{group}/*.yaml")):
            parts += choice(group, path)
    return "\n\n".join(parts)


def choice(group, path):
    """Its name, the comment that opens its file, and its settings."""
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith("# @")]
    title = f"**`{group}={path.stem}`**: {escaped(lines[0].removeprefix('# '))}."
    body = "\n".join(lines[1:])
    if group == "experiment":
        return [title, f"```yaml\n{body}\n```"]
    return [title, table(body, prefix=f"{group.replace('/', '.')}.")]


def table(text, prefix):
    """A row for each `key: default # meaning`, of which a section may hold further ones."""
    rows, section = [], ""
    for indent, key, default, meaning in re.findall(
        r"^( *)([a-z]\w*):(.*?)(?: # (.*))?$", text, re.MULTILINE
    ):
        if not default:
            section = f"{key}."
            continue
        name = prefix + (section if indent else "") + key
        shown = "required" if default.strip() == "???" else f"`{default.strip()}`"
        rows.append(f"| `{name}` | {shown} | {escaped(meaning)} |")
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows]) if rows else ""


def escaped(comment):
    return re.sub(r"([\\`*_\[\]|{}])", r"\\\1", comment).replace("<", "&lt;")
