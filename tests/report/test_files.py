"""The command, the folder that it writes, and the programs that open its files."""

import csv
import re
import shutil
import subprocess
import sys

import pytest

from psro_ro.report import load_study, output, write_report
from psro_ro.report.output import write_files
from psro_ro.support.errors import InputError
from tests.report.examples import write_run
from tests.runs.jobs import snapshot

MARKUP = r"""<b id="x">&amp; $\frac$ 50%_#{~^}|--`é"""
OTHER = "=[*1]\n\x1b中"

# The command must work where wandb cannot be imported, and open no connection.
OFFLINE = """
import runpy, sys
sys.modules["wandb"] = None
sys.addaudithook(lambda event, _: event == "socket.connect" and sys.exit("connected"))
runpy.run_module("psro_ro.report", run_name="__main__")
"""


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of two games, with markup in every name that a user chooses."""
    sweep = tmp_path_factory.mktemp("files") / "<i>study"
    named = {"game": f"../{MARKUP}", "players": (MARKUP, OTHER), "settle": 3, "iterations": 0}
    for seed in range(2):
        for mss, ro in (OTHER, "original"), (OTHER, MARKUP):
            write_run(sweep, mss=mss, ro=ro, seed=seed, **named)
    write_run(sweep, status="failed")
    (sweep / "waiting_0123456789").mkdir()
    done = run(sys.executable, "-c", OFFLINE, sweep)
    assert (done.returncode, done.stderr) == (0, "")
    tally, page = "6 runs: 4 finished, 1 failed, 1 not started", sweep / "report/index.html"
    assert done.stdout == f"{tally}\nWrote {page}\n"
    return page.parent


def test_the_page_is_self_contained_and_says_how_to_repeat_the_study(report):
    page = (report / "index.html").read_text("utf-8")
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {
        "data:",
        "#game",
        "#repe",
    }
    assert page.count("<img") == len(list(report.glob("figures/*/*.pdf"))) > 5
    for fact in "python -m psro_ro -m", "2.4.6", "anneal.schedule", "the solver gave up":
        assert fact in page
    for name in re.findall(r"<code>((?:figures|tables)/.*?)</code>", page):
        assert (report / name).is_file()


def test_files_have_plain_names_and_pdfs_embed_outline_fonts(report):
    names = [path.relative_to(report).as_posix() for path in report.rglob("*")]
    assert all(re.fullmatch(r"[a-z0-9_/-]+(\.\w+)?", name) for name in names)
    assert not any(b"/Type3" in path.read_bytes() for path in report.rglob("*.pdf"))
    assert max(path.stat().st_size for path in report.rglob("*.png")) < 100_000


def test_a_spreadsheet_takes_no_name_for_a_formula(report):
    for path in report / "means.csv", *report.glob("tables/*/solution.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert rf"'=[*1]\n\x1b中-{MARKUP}" in cells
        assert not any(cell.startswith("=") for cell in cells)


def test_latex_compiles_every_table_and_figure_and_keeps_names_as_text(report, tmp_path):
    latex, to_text = program("pdflatex"), program("pdftotext")
    shutil.copytree(report, tmp_path, dirs_exist_ok=True)
    body = [
        rf"\{command}{{{path.relative_to(tmp_path).as_posix()}}}\par"
        for command, pattern in (("input", "*.tex"), ("includegraphics", "*.pdf"))
        for path in sorted(tmp_path.rglob(pattern))
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\pdfpagewidth=60cm"
    document = [preamble, r"\begin{document}", *body, r"\end{document}"]
    (tmp_path / "paper.tex").write_text("\n".join(document))
    done = run(latex, "-halt-on-error", "-interaction=nonstopmode", "paper", cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-2000:]
    printed = run(to_text, "-layout", "paper.pdf", "-", cwd=tmp_path).stdout
    assert r'=[*1]\n\x1b(U+4E2D)-<b id="x">&amp; $\frac$ 50%' in printed
    assert r"Payoff of <b" in printed and "Settled welfare" in printed


def test_the_same_runs_give_the_same_bytes_and_are_not_touched(tmp_path):
    run_folder = write_run(tmp_path / "sweep", status=None)
    before, contents = snapshot(run_folder), []
    for _ in range(2):
        write_report(load_study(tmp_path), tmp_path / "report")
        contents.append({path: data for path, (_, data) in snapshot(tmp_path / "report").items()})
    assert contents[0] == contents[1] and snapshot(run_folder) == before


def test_a_folder_of_other_files_is_refused_untouched(tmp_path):
    study = load_study(write_run(tmp_path / "sweep"))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/index.html").write_text("mine")
    before = snapshot(tmp_path)
    for name, message in ("mine", "holds other files"), ("mine/index.html", "is a file"):
        with pytest.raises(InputError, match=message):
            write_report(study, tmp_path / name)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["tables/a.tex", "new.csv"])
def test_a_file_that_was_edited_or_added_is_never_overwritten(tmp_path, name):
    write_files(tmp_path, {"tables/a.tex": b"1"})
    (tmp_path / name).write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=f"{name}: was edited"):
        write_files(tmp_path, {"tables/a.tex": b"2", "new.csv": b"2"})
    assert snapshot(tmp_path) == before


def test_only_the_report_s_own_stale_files_are_removed(tmp_path):
    write_files(tmp_path, {"old/game/a.png": b"1", "edited.tex": b"1", "kept.csv": b"1"})
    for name in "edited.tex", "notes.txt":
        (tmp_path / name).write_text("mine")
    write_files(tmp_path, {"kept.csv": b"2"})
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["edited.tex", "kept.csv", "notes.txt", "report.json"]


def test_a_report_that_was_cut_short_can_be_repeated(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"1", "b": b"1"})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        write = output.atomic_write
        patch.setattr(
            output, "atomic_write", lambda path: write(path) if path.name == "a" else 1 / 0
        )
        write_files(tmp_path, {"a": b"2", "b": b"2"})
    assert [(tmp_path / name).read_text() for name in "ab"] == ["2", "1"]
    write_files(tmp_path, {"a": b"3", "b": b"3"})
    assert [(tmp_path / name).read_text() for name in "ab"] == ["3", "3"]


def test_the_command_explains_a_folder_with_no_runs_in_one_line(tmp_path):
    done = run(sys.executable, "-m", "psro_ro.report", tmp_path)
    assert done.returncode == 1 and re.fullmatch(r"error: .*: holds no runs; .*\n", done.stderr)
    assert not any(tmp_path.iterdir())
