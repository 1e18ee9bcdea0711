"""Putting a report together."""

import re
from pathlib import Path

from psro_ro.report.canvas import paper_style, render
from psro_ro.report.cost import algorithms_figure
from psro_ro.report.figures import section_figures
from psro_ro.report.grouping import distinct
from psro_ro.report.output import write_files, written_before
from psro_ro.report.page import Chapter, render_page
from psro_ro.report.study import Study
from psro_ro.report.tables import as_csv, section_tables

PAGE = "index.html"


def write_report(study: Study, folder: str | Path) -> Path:
    """Write the page, figures and tables of `study` into `folder`, and give the page's path.

    Examples:
        >>> from psro_ro.report import load_study, write_report
        >>> write_report(load_study("outputs"), "report").name
        'index.html'
    """
    folder = Path(folder)
    written_before(folder)  # a refusal should come before the drawing
    files = {
        f"{name}.csv": as_csv(getattr(study, name))
        for name in ("runs", "means", "differences", "mean_curves")
    }
    chapters = []
    names = distinct((_file_name(section.name) for section in study.sections), "{}-{}")
    for section, game in zip(study.sections, names, strict=True):
        prefix = f"{game}/" * (len(names) > 1)
        with paper_style():
            pictures = [
                render(_file_name(name), caption, figure)
                for name, caption, figure in section_figures(section)
            ]
        tables = list(section_tables(section))
        for picture in pictures:
            files[f"figures/{prefix}{picture.name}.png"] = picture.png
            files[f"figures/{prefix}{picture.name}.pdf"] = picture.pdf
        for table in tables:
            files[f"tables/{prefix}{table.name}.csv"] = table.csv()
            files[f"tables/{prefix}{table.name}.tex"] = table.latex()
        chapters.append(Chapter(section, prefix, pictures, tables))
    with paper_style():
        overview = (drawing := algorithms_figure(study.sections)) and render(*drawing)
    if overview:
        files[f"figures/{overview.name}.png"] = overview.png
        files[f"figures/{overview.name}.pdf"] = overview.pdf
    write_files(folder, files | {PAGE: render_page(study, chapters, overview)})
    return folder / PAGE


def _file_name(name: str) -> str:
    """One that every file system and LaTeX accept."""
    return re.sub(r"[^a-z0-9_]+", "-", name.lower())[:60].strip("-") or "game"
