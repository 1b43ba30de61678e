"""Plot descriptions into image bytes, in one style. pyplot is never imported: no display needed."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

from nlsp_cli.core import Array
from nlsp_cli.outputs import plots
from nlsp_cli.outputs.plots import Colour, Figure, Mark, Plot

# Okabe and Ito's colours stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A5195", "#8C6D31")
NAMED = {"ink": "#1A1A1A", "grey": "#9A9A9A"}
MOST_POINTS = 2_500
STYLE: Any = {
    "font.size": 10.5,
    "axes.titlesize": 11.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.01,
    "grid.color": "#EBEBEB",
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "text.parse_math": False,  # a column called `cost_$ / price_$` is text
    "text.usetex": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "svg.hashsalt": "nlsp",
}


def render(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    panels = figure if isinstance(figure, list) else [figure]
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    names = max(
        (len(m.names) for p in panels for m in p.marks if isinstance(m, plots.Estimates)), default=0
    )
    height = max(4.5, 1.4 + 0.24 * names) if rows == 1 else 3.1 * rows + 0.5
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas((6.8 if columns == 1 else 8.6, height), dpi=150, layout="constrained")
        legend: dict[str, Artist] = {}
        for place, plot in enumerate(panels, 1):
            legend |= _draw(
                canvas.add_subplot(rows, columns, place), plot, 66 if columns == 1 else 38
            )
        if legend:
            labels = [_clipped(label, 44) for label in legend]
            across = int(
                np.clip((78 if columns == 1 else 100) // (max(map(len, labels)) + 6), 1, 4)
            )
            canvas.legend(list(legend.values()), labels, loc="outside lower center", ncols=across)
        # Laid out once here, or each save would first draw everything just to measure it.
        ConstrainedLayoutEngine().execute(canvas)
        canvas.set_layout_engine(None)
        return {form: _save(canvas, form) for form in formats}


def _save(canvas: Canvas, form: str) -> bytes:
    stream = io.BytesIO()
    quick = {"pil_kwargs": {"compress_level": 3}} if form == "png" else {}
    canvas.savefig(stream, format=form, dpi="figure", **quick)  # type: ignore[arg-type]
    return stream.getvalue()


def _clipped(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def _colour(colour: Colour) -> str:
    return NAMED[colour] if isinstance(colour, str) else PALETTE[colour % len(PALETTE)]


def _draw(axes: Axes, plot: Plot, letters: int) -> dict[str, Artist]:
    """Draw one panel, and return its legend entries."""
    legend = {}
    for mark in plot.marks:
        artist = _mark(axes, mark)
        if label := getattr(mark, "label", ""):
            legend[label] = artist
    axes.set_title(textwrap.fill(_clipped(plot.title, 2 * letters - 8), letters))
    axes.set_xlabel(_clipped(plot.x, letters + 6))
    axes.set_ylabel(textwrap.fill(_clipped(plot.y, 70), 40))
    for name, axis, is_log in (("x", axes.xaxis, plot.log_x), ("y", axes.yaxis, plot.log_y)):
        series = (m for m in plot.marks if isinstance(m, plots.Line | plots.Points))
        values = [np.asarray(getattr(mark, name)) for mark in series]
        if is_log:
            _logarithmic(axes, axis, np.concatenate(values).astype(float), letters // 7)
        elif any(each.dtype.kind == "M" for each in values):
            locator = dates.AutoDateLocator(minticks=3, maxticks=letters // 6)
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))
        elif values and all(each.dtype.kind in "iu" for each in values):
            axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if plot.x_limits and plot.x_limits[0] < plot.x_limits[1]:
        axes.set_xlim(plot.x_limits)
    if plot.y_limits and plot.y_limits[0] < plot.y_limits[1]:
        axes.set_ylim(plot.y_limits)
    return legend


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


def _mark(axes: Axes, mark: Mark) -> Artist:
    colour = _colour(getattr(mark, "colour", 0))
    match mark:
        case plots.Line(x, y, _, _, dash, width):
            x, y = _thinned(x, y)
            return axes.plot(
                x, y, color=colour, ls=dash, lw=width, marker="o" if len(x) == 1 else ""
            )[0]
        case plots.Points():
            return _points(axes, mark, colour)
        case plots.Band(x, low, high):
            return axes.fill_between(*_thinned(x, low, high), color=colour, alpha=0.2, lw=0)
        case plots.Rule(_, x, y, _, dash):
            across: Any = axes.axhline if x is None else axes.axvline
            return across(y if x is None else x, color=colour, ls=dash, lw=1.1)
        case plots.Region(start, end):
            return axes.axvspan(start, end, color=colour, alpha=0.09, lw=0)
        case plots.Estimates():
            return _estimates(axes, mark, colour)
        case plots.Counts():
            return _counts(axes, mark)


def _thinned(x: Any, *series: Any) -> list[Any]:
    """A long curve as the means of equal stretches."""
    x, values = np.asarray(x), [np.asarray(each, float) for each in series]
    if len(x) <= MOST_POINTS:
        return [x, *values]
    starts = np.arange(0, len(x), -(-len(x) // 800))
    with np.errstate(invalid="ignore"):
        means = [
            np.add.reduceat(np.nan_to_num(v), starts) / np.add.reduceat(np.isfinite(v), starts)
            for v in values
        ]
    return [x[starts], *means]


def _points(axes: Axes, mark: plots.Points, colour: str) -> Artist:
    x, y = np.asarray(mark.x), np.asarray(mark.y, float)
    if len(x) > MOST_POINTS and x.dtype.kind != "M":
        known = np.isfinite(x) & np.isfinite(y)
        counts, x_edges, y_edges = np.histogram2d(x[known], y[known], bins=80)
        shades = LinearSegmentedColormap.from_list("density", [colour + "30", colour])
        mesh = axes.pcolormesh(
            x_edges,
            y_edges,
            counts.T,
            cmap=shades,
            norm=LogNorm(1, max(2, counts.max())),
            rasterized=True,
        )
        mesh.sticky_edges.x.clear()
        mesh.sticky_edges.y.clear()
        return Patch(color=colour, alpha=0.6)
    crowded = len(x) > 300
    if mark.errors is not None:
        axes.vlines(x, y - mark.errors, y + mark.errors, color=colour, lw=1)
    return axes.plot(
        *_thinned(x, y),
        mark.marker,
        color=colour,
        ms=mark.size * (0.65 if crowded else 1),
        alpha=0.45 if crowded else 0.9,
        mew=1.6 if mark.marker in "x+" else 0,
    )[0]


def _estimates(axes: Axes, mark: plots.Estimates, colour: str) -> Artist:
    rows = np.arange(len(mark.names))
    if mark.low is not None and mark.high is not None:
        axes.hlines(rows, mark.low, mark.high, color=colour, lw=2)
    axes.set_yticks(rows, [_clipped(name, 30) for name in mark.names])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return axes.plot(mark.values, rows, "o", color=colour)[0]


def _counts(axes: Axes, mark: plots.Counts) -> Artist:
    counts = np.asarray(mark.counts)
    image = axes.imshow(counts, cmap="Blues", aspect="auto", vmin=0)
    places = range(0, len(counts), -(-len(counts) // 15))
    names = [_clipped(mark.names[place], 16) for place in places]
    axes.set_xticks(places, names, rotation=45 * (len(names) > 5))
    axes.set_yticks(places, names)
    axes.grid(False)
    if len(counts) > 12:
        axes.figure.colorbar(image, label="Rows")
        return image
    for (row, column), count in np.ndenumerate(counts):
        shade = "white" if count > counts.max() / 2 else NAMED["ink"]
        axes.text(column, row, str(count), ha="center", va="center", color=shade)
    return image
