"""Figures into images, in one style. pyplot is never imported, so no display is needed."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.transforms import offset_copy

from nlsp_cli.core import Array
from nlsp_cli.errors import printable
from nlsp_cli.outputs import plots
from nlsp_cli.outputs.figures import fonts
from nlsp_cli.outputs.figures.marks import clipped, draw_marks
from nlsp_cli.outputs.plots import Figure, Plot

STYLE: Any = {
    "font.size": 10.5,
    "axes.titlesize": 11.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.01,  # a fixed place spares measuring the ticks for it
    "grid.color": "#EBEBEB",
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "text.parse_math": False,  # a column called `cost_$ / price_$` is text
    "text.usetex": False,
    "text.hinting": "no_hinting",  # hinting takes a tenth of the time, and adds little at 150 dpi
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "svg.hashsalt": "nlsp",
}


def draw(figure: Figure) -> Canvas:
    with _styled(figure):
        return _laid_out(figure)


def render(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    with _styled(figure):
        canvas = _laid_out(figure)
        return {form: _save(canvas, form) for form in formats}


@contextmanager
def _styled(figure: Figure) -> Iterator[None]:
    families, _ = fonts.choose(figure.texts())
    with mpl.rc_context(STYLE | {"font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the run gives one warning for all
        yield


def _laid_out(figure: Figure) -> Canvas:
    panels = figure.panels
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    # The figure's width in inches, and how many letters fit across a title and across the legend.
    width, title_letters, legend_letters = (6.8, 66, 78) if columns == 1 else (8.6, 38, 100)
    # Each named estimate needs a line of text, and its name takes room from the panel. Beside
    # panels of other kinds, which would lose as much, the names go inside.
    named = [m.names for panel in panels for m in panel.marks if isinstance(m, plots.Estimates)]
    inside = len(named) < len(panels)
    longest = max((len(clipped(figure.label(n), 30)) for names in named for n in names), default=0)
    width += 0 if inside else columns * 0.09 * max(longest - 6, 0)
    needed = 1.4 + (0.3 if inside else 0.24) * max(map(len, named), default=0)
    height = max(4.5, needed) if rows == 1 else max(3.1, needed) * rows + 0.5

    canvas = Canvas((width, height), dpi=150)
    FigureCanvasAgg(canvas)  # to measure text with
    legend: dict[str, Artist] = {}
    grid = canvas.add_gridspec(rows, columns)
    for place, plot in enumerate(panels):
        axes = canvas.add_subplot(grid[place])
        legend |= draw_marks(axes, plot, figure.label)
        axes.set_title(_wrapped(plot.title, title_letters))
        axes.set_xlabel(_wrapped(figure.axis_text(plot.x), title_letters))
        axes.set_ylabel(_wrapped(figure.axis_text(plot.y), 40 if rows == 1 else 30))
        _scale_axes(axes, plot, title_letters)
        if inside and any(isinstance(mark, plots.Estimates) for mark in plot.marks):
            axes.tick_params("y", length=0, pad=-4, labelsize=9)
            for name in axes.get_yticklabels():
                name.set(ha="left", va="bottom")
                name.set_transform(offset_copy(name.get_transform(), canvas, y=3, units="points"))
    # Laid out once, here. A figure that kept the engine would be drawn twice for each file.
    TightLayoutEngine(pad=0.6, w_pad=1.5, h_pad=1, rect=None).execute(canvas)  # type: ignore[arg-type]
    if legend:
        labels = [clipped(label, 44) for label in legend]
        across = int(np.clip(legend_letters // (max(map(len, labels)) + 6), 1, 4))
        box = canvas.legend(list(legend.values()), labels, loc="lower center", ncols=across)
        _lift(canvas, rows, box.get_window_extent().y1 / canvas.bbox.height)
    return canvas


def _lift(canvas: Canvas, rows: int, share: float) -> None:
    """Shorten the panels to free the figure's foot. The engine would measure every label again."""
    old = canvas.subplotpars
    panel = (old.top - old.bottom) / (rows + (rows - 1) * old.hspace)
    gap, share = old.hspace * panel, min(share, rows * panel / 2)
    canvas.subplots_adjust(bottom=old.bottom + share, hspace=gap / (panel - share / rows))


def _wrapped(text: str, letters: int) -> str:
    """On up to three lines, with a closing unit such as (0.1 mm) kept whole."""
    glued = re.sub(r"\([^()]{,12}\)$", lambda unit: unit[0].replace(" ", "\xa0"), printable(text))
    return textwrap.fill(glued, letters, max_lines=3, placeholder="…").replace("\xa0", " ")


def _save(canvas: Canvas, form: str) -> bytes:
    stream = io.BytesIO()
    quick = {"pil_kwargs": {"compress_level": 3}} if form == "png" else {}
    canvas.savefig(stream, format=form, dpi="figure", **quick)  # type: ignore[arg-type]
    return stream.getvalue()


def _scale_axes(axes: Axes, plot: Plot, letters: int) -> None:
    """Scales and ticks that suit the values: logarithms, dates or whole numbers."""
    series = [mark for mark in plot.marks if isinstance(mark, plots.Line | plots.Points)]
    for name, axis, is_log in (("x", axes.xaxis, plot.log_x), ("y", axes.yaxis, plot.log_y)):
        values = [np.asarray(getattr(mark, name)) for mark in series]
        if isinstance(axis.get_major_locator(), ticker.AutoLocator):
            whole = bool(values) and all(each.dtype.kind in "iu" for each in values)
            intervals = letters // 7 if name == "x" else 6
            axis.set_major_locator(ticker.MaxNLocator(intervals, integer=whole, steps=[1, 2, 5]))
        if is_log and values:
            _logarithmic(axes, axis, np.concatenate(values).astype(float), letters // 7)
        elif any(each.dtype.kind == "M" for each in values):
            locator = dates.AutoDateLocator(minticks=3, maxticks=max(7, letters // 6))
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    if plot.x_limits and plot.x_limits[0] < plot.x_limits[1]:
        axes.set_xlim(plot.x_limits)
    if plot.y_limits and plot.y_limits[0] < plot.y_limits[1]:
        axes.set_ylim(plot.y_limits)


def _logarithmic(axes: Axes, axis: Axis, values: Array, ticks: int) -> None:
    """A log axis with plain labels, and room for a 0 if the values hold one."""
    positive = values[values > 0]
    if not len(positive) or positive.max() < 8 * positive.min():
        return
    set_scale = axes.set_xscale if axis is axes.xaxis else axes.set_yscale
    if (values == 0).any():
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())), linscale=0.7)
        axis.get_major_locator().set_params(numticks=ticks)  # type: ignore[call-arg]
    else:
        set_scale("log")
        decades = np.log10(positive.max() / positive.min())
        axis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if 3 * decades < ticks else (1,), numticks=ticks)
        )
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(ticker.NullLocator())
