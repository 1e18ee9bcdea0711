"""Explaining one run, or two side by side."""

import html
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from psro_ro.behaviour import words
from psro_ro.explain import terminal
from psro_ro.explain.drawings import frontier_drawing, graph_drawing
from psro_ro.explain.outline import outline
from psro_ro.explain.subject import Subject, load_subject
from psro_ro.formats import atomic_write
from psro_ro.games.base import Game
from psro_ro.report.markup import render
from psro_ro.runs import layout
from psro_ro.support.errors import InputError


class Explanation:
    """What `explain` makes of its `subjects`, the runs.

    It prints as the command does, and a notebook shows its page.

    Examples:
        >>> from psro_ro.explain import explain
        >>> explain("outputs/run").write("page.html").name
        'page.html'
    """

    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._folder, self._outline = subjects[0].run.folder, outline(subjects)

    def show(self) -> None:
        """Print it, with the styles and the width of the terminal."""
        terminal.show(self._outline, Console(force_jupyter=False))

    def html(self) -> str:
        """The page, which needs no other file."""
        filters: dict[str, Any] = {
            "graph_drawing": graph_drawing,
            "frontier_drawing": frontier_drawing,
            "percent": words.percent,
        }
        values = {"outline": self._outline, "is_labelled": self._outline.is_labelled}
        return render("psro_ro.explain", "explanation.html", filters, **values).decode()

    def write(self, path: str | Path | None = None) -> Path:
        """Write the page to `path`, or else into the first run's folder, and say where."""
        target, page = page_path(Path(path or self._folder)), self.html().encode()
        with atomic_write(target) as file:
            file.write(page)
        return target

    def __repr__(self) -> str:
        text = io.StringIO()
        terminal.show(self._outline, Console(file=text, force_terminal=False, force_jupyter=False))
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles stay out of the notebook."""
        size = "width: 100%; height: 80vh; border: 0"
        return f'<iframe sandbox style="{size}" srcdoc="{html.escape(self.html())}"></iframe>'


def explain(
    folder: str | Path, other: str | Path | None = None, *, game: Game[Any] | None = None
) -> Explanation:
    """What the players do under a run's `solution`, `settled` and `best`. It writes nothing.

    Args:
        folder: A run folder, finished or not.
        other: A second one, to set beside it.
        game: The runs' own game. Only an unfinished run needs it, or one of an earlier version,
            and only if the game is a table, a simulator or a plug-in.

    Examples:
        >>> from psro_ro.explain import explain
        >>> str(explain("outputs/run")).splitlines()[0]
        'What the players do in travelers_dilemma'
    """
    folders = [folder] if other is None else [folder, other]
    return Explanation([load_subject(Path(each), game) for each in folders])


def page_path(path: Path) -> Path:
    """The file that a file's or a folder's path stands for. It is never one of a run's results."""
    if path.is_dir():
        return path / layout.EXPLANATION
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: is neither a folder nor the name of a .html file")
    return path
