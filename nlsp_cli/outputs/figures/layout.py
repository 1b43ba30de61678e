"""Margins that fit a figure's text. All lengths are in inches.

matplotlib's layout engines measure every text several times over, which takes as long as drawing
the figure. Here the panels form one even grid, so measuring each text once is enough.
"""

from itertools import pairwise

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

GAP = 0.07  # between two texts, and between a text and the figure's edge
TICK = 0.1  # from an axis to its tick labels
LEAST_PANEL = 2.0  # the figure grows if its texts leave a panel less than this
COLOUR_BAR_LABELS = 0.4


def arrange(canvas: Canvas, panels: list[Axes], rows: int, columns: int) -> None:
    """Place the panels and their axis labels, and thin out tick labels that would touch."""
    left, right, bottom, top = map(max, zip(*map(_place_labels, panels)))
    if len(canvas.axes) > len(panels):
        right += COLOUR_BAR_LABELS
    legend = sum(_box(each).height + GAP for each in canvas.legends)
    width, height = canvas.get_size_inches()
    panel_width = max(width / columns - left - right, LEAST_PANEL)
    panel_height = max((height - legend) / rows - top - bottom, LEAST_PANEL)
    width = columns * (left + panel_width + right)
    height = rows * (top + panel_height + bottom) + legend
    canvas.set_size_inches(round(width, 2), round(height, 2))
    canvas.subplots_adjust(
        left=left / width,
        right=1 - right / width,
        bottom=(legend + bottom) / height,
        top=1 - top / height,
        wspace=(left + right) / panel_width,
        hspace=(top + bottom) / panel_height,
    )
    for axes in panels:
        _part_ticks(axes.xaxis)
        # A title starts at the axes and a label is centred, unless it would run off the right.
        room = panel_width + right - GAP
        axes.title.set_x(min(0, (room - _box(axes.title).width) / panel_width))
        axes.xaxis.label.set_x(min(0.5, (room - _box(axes.xaxis.label).width / 2) / panel_width))


def _place_labels(axes: Axes) -> tuple[float, float, float, float]:
    """Put the axis labels just outside the tick labels. Returns the four margins."""
    beside = TICK + GAP + max((_box(text).width for text in _tick_labels(axes.yaxis)), default=0)
    along = [_box(text) for text in _tick_labels(axes.xaxis)]
    below = TICK + GAP + max((box.height for box in along), default=0)
    inches = axes.figure.dpi_scale_trans
    axes.yaxis.set_label_coords(0, 0.5, axes.transAxes + ScaledTranslation(-beside, 0, inches))
    axes.xaxis.set_label_coords(0.5, 0, axes.transAxes + ScaledTranslation(0, -below, inches))
    return (
        beside + _box(axes.yaxis.label).width + GAP,
        max((box.width for box in along), default=0) / 2 + 1.5 * GAP,  # a last tick label overhangs
        below + _box(axes.xaxis.label).height + GAP,
        _box(axes.title).height + 2.5 * GAP,
    )


def _part_ticks(axis: Axis) -> None:
    """Keep only every second or third tick, if their labels would touch."""
    labels = _tick_labels(axis)
    if not labels or labels[0].get_rotation():
        return
    boxes = [_box(label) for label in labels]
    step = 1
    while any(right.x0 - left.x1 < GAP for left, right in pairwise(boxes[::step])):
        step += 1
    if step > 1:
        axis.set_ticks([label.get_position()[0] for label in labels[::step]])


def _tick_labels(axis: Axis) -> list[Text]:
    """The labels of the ticks that are in view."""
    low, high = sorted(axis.get_view_interval())
    places = axis.get_majorticklocs()
    return [text for at, text in zip(places, axis.get_majorticklabels()) if low <= at <= high]


def _box(artist: Artist) -> Bbox:
    assert artist.figure is not None
    return Bbox(artist.get_window_extent().get_points() / artist.figure.dpi)
