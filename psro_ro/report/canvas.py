"""Paper-sized matplotlib figures, and their PNG and PDF bytes."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from PIL import Image

from psro_ro.report.grouping import rounding
from psro_ro.support.digits import scientific

WIDTH = 7.0
"""Inches: the text width of a two-column paper."""

DPI = 200

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "grid.color": "0.92",
    "grid.linewidth": 0.6,
    "axes.axisbelow": True,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse matplotlib's default, Type 3
}


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes
    pdf: bytes
    width: int
    """Of the PNG, in pixels."""


@contextmanager
def paper_style() -> Iterator[None]:
    """Whatever the user's own matplotlib settings are."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def grid(
    count: int, columns: int, height: float, width: float = WIDTH, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """`count` panels in rows of up to `columns`, each row `height` inches high."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = Figure(figsize=(width, rows * height + 0.6), dpi=DPI, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in range(count, len(panels)):
        panels[spare].remove()
        panels[spare - columns].tick_params(labelbottom=True)
    for axes in panels[:count]:
        axes.grid()
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return figure, panels[:count]


def add_legend(figure: Figure, handles: Sequence[Line2D], beside: bool = False) -> None:
    """Outside the panels, and the figure grows by the room that it takes."""
    labels = [str(handle.get_label()) for handle in handles]
    width, height = figure.get_size_inches()
    longest = max(len(line) for label in labels for line in label.split("\n"))
    entry_width = 0.55 + 0.065 * longest
    entry_heights = [0.05 + 0.12 * (1 + label.count("\n")) for label in labels]
    if beside:
        figure.set_size_inches(
            min(WIDTH, width + entry_width), max(height, sum(entry_heights) + 0.2)
        )
        figure.legend(handles, labels, loc="outside right upper")
        return
    rows = math.ceil(len(labels) / max(1, int(width / entry_width)))
    figure.set_size_inches(width, height + rows * max(entry_heights))
    figure.legend(handles, labels, loc="outside upper center", ncols=math.ceil(len(labels) / rows))


def same_limits(panels: Sequence[Axes], which: str, scale: float) -> None:
    """One range for axis `which` of all `panels`, in a game whose payoffs have the size `scale`."""
    spans = (getattr(axes.dataLim, f"interval{which}") for axes in panels)
    ends = [end for span in spans for end in span if math.isfinite(end)]
    low, high = min(ends, default=0.0), max(ends, default=0.0)
    # Rounding errors must not be magnified, as they would be in the welfare of a zero-sum game.
    margin = 0.06 * next(size for size in (high - low, abs(high), scale) if size > rounding(scale))
    for axes in panels:
        axes.set(**{f"{which}lim": (low - margin, high + margin)})


def regret_axis(
    panels: Sequence[Axes], which: str, values: Sequence[float], scale: float, linear: bool = False
) -> None:
    """From zero, or from an estimate below it; logarithmic if `values` span powers of ten."""
    same_limits(panels, which, scale)
    least, top = min([0.0, *values]), max([0.0, *values])
    small = [value for value in values if rounding(scale) < value < top / 50]
    for axes in panels:
        if small and not linear and least >= -rounding(scale):
            reach = max(getattr(each.dataLim, f"interval{which}")[1] for each in panels)
            _logarithmic(axes, which, min(small), max(top, reach))
        else:
            high = max(getattr(axes, f"get_{which}lim")()[1], 0.0)
            axes.set(**{f"{which}lim": (least - 0.05 * (high - least), high)})


def name_no_gain(axes: Axes, which: str) -> None:
    """On an axis of a learner's regret, 0 is a check that found nothing."""
    axis = getattr(axes, f"{which}axis")
    number = _power_of_ten if axis.get_scale() == "symlog" else lambda value, _: f"{value:g}"
    axis.set_major_formatter(lambda value, at: number(value, at) if value else "no gain\nfound")


def _logarithmic(axes: Axes, which: str, smallest: float, top: float) -> None:
    """Linear below its lowest power of ten, so that zero has a place."""
    highest = math.ceil(math.log10(top))
    lowest = max(math.floor(math.log10(smallest)), highest - 5)
    getattr(axes, f"set_{which}scale")("symlog", linthresh=10.0**lowest, linscale=0.7)
    axis = getattr(axes, f"{which}axis")
    axis.set_ticks([0, *(10.0**power for power in range(lowest, highest + 1))])
    axis.set_ticks([], minor=True)
    axis.set_major_formatter(FuncFormatter(_power_of_ten))
    axes.set(**{f"{which}lim": (-0.25 * 10.0**lowest, 1.5 * top)})


def _power_of_ten(value: float, _: int) -> str:
    return scientific(value) if 0 < value < 0.005 else f"{value:g}"


def render(name: str, caption: str, figure: Figure) -> Picture:
    """The same bytes for the same data. 256 colours make the PNG a third of the size."""
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine(None)  # the PDF keeps the layout that was just found
    image = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
    png, pdf = io.BytesIO(), io.BytesIO()
    reduced = image.convert("RGB").quantize(
        256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
    )
    reduced.save(png, "png", dpi=(DPI, DPI))
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, caption, png.getvalue(), pdf.getvalue(), image.width)
