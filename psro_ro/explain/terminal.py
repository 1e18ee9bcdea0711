"""An explanation in the terminal. All text is given to rich as `Text`, which holds no markup."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from psro_ro.explain.grid import UNKNOWN, Grid
from psro_ro.explain.outline import Outline
from psro_ro.report.markup import one_line

WIDTH = 110
"""At most, since prose is hard to read in longer lines."""


def show(outline: Outline, console: Console) -> None:
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    with console.capture() as captured:
        for part in _parts(outline):
            console.print(part)
    console.file.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


def _text(text: str, style: str = "") -> Text:
    return Text(one_line(text), style, overflow="fold")


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="")


def _parts(outline: Outline) -> Iterator[RenderableType]:
    yield _text(outline.title, "bold")
    yield from map(_text, outline.runs)
    for notice in outline.notices:
        yield from ("", _text(notice, "yellow"))
    table = _table()
    for heading in "", "welfare", "regret", "it is":
        table.add_column(heading, justify="right" if heading == "welfare" else "left")
    for verdict in outline.verdicts:
        table.add_row(*map(_text, verdict))
    yield from ("", _indented(table))
    yield from (_indented(_text(remark)) for remark in outline.remarks)
    for chapter in outline.chapters:
        if chapter.heading and len(outline.chapters) > 1:
            yield from ("", _text(f"== {chapter.heading} ==", "bold"))
        for grid in chapter.grids:
            is_labelled = outline.is_labelled
            yield from ("", _text(grid.title, "bold"))
            body = _figures(grid, is_labelled) if grid.columns else _sentences(grid, is_labelled)
            yield _indented(body)
            more = [f"More rows on the page: {len(grid.further):,}."] * bool(grid.further)
            if notes := " ".join(grid.notes + more):
                yield _indented(_text(notes, "dim"))
    yield ""


def _figures(grid: Grid, is_labelled: bool) -> Table:
    table, width = _table(), len(grid.columns)
    for heading in grid.keys:
        table.add_column(_text(heading), overflow="fold")
    for k in range(len(grid.labels) * width):
        is_number = all(line.entries[k].is_number for line in grid.lines)
        above = [_text(grid.labels[k // width] * (k % width == 0), "bold")] * is_labelled
        table.add_column(
            Text("\n").join([*above, _text(grid.columns[k % width])]),
            justify="right" if is_number else "left",
            overflow="fold",
        )
    group = None
    for key, entries in grid.lines:
        names = [*(part * (key[:-1] != group) for part in key[:-1]), key[-1]]
        table.add_row(*map(_text, [*names, *(entry.text for entry in entries)]))
        group = key[:-1]
    return table


def _sentences(grid: Grid, is_labelled: bool) -> Table:
    """A long key has a line of its own."""
    whole = Table.grid()
    is_long = max(len(line.key[-1]) for line in grid.lines) > WIDTH // 5
    for lines in [[line] for line in grid.lines] if is_long else [grid.lines]:
        table = Table.grid(padding=(0, 2))
        for key, entries in lines:
            pairs = zip(grid.labels, entries, strict=True)
            for k, (label, entry) in enumerate(pair for pair in pairs if pair[1].text != UNKNOWN):
                name = _text(key[-1] * (k == 0 and not is_long))
                table.add_row(name, *[_text(label, "bold")] * is_labelled, _text(entry.text))
        for column in table.columns[:-1]:
            column.no_wrap = True
        for part in [_text(lines[0].key[-1])] * is_long + [table]:
            whole.add_row(part)
    return whole
