"""The style of all charts, and their conversion to SVG, PNG and PDF. The same chart gives the same bytes."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fsel.reporting.labels import replace_unprintable, shorten_label

TEXT_COLOR, MUTED_COLOR, GRID_COLOR, BASELINE_COLOR = "#1f2933", "#5f6b7a", "#e3e7ec", "#8d99a6"
# Six colors of the Okabe-Ito palette, which are distinct under color blindness, and four more.
SERIES_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#5e3c99", "#8c6d1f", "#b2182b", "#7a9a01"),
)
SERIES_MARKERS = "os^DvP>"

_STYLE = {
    "text.parse_math": False,  # a name with dollar signs is text
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],  # the first is bundled with matplotlib
    "svg.fonttype": "none",
    "svg.hashsalt": "fsel",
    "pdf.fonttype": 42,
    "text.color": TEXT_COLOR,
    "axes.edgecolor": MUTED_COLOR,
    "axes.labelcolor": MUTED_COLOR,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # disables the slow automatic placement
    "xtick.color": MUTED_COLOR,
    "ytick.color": MUTED_COLOR,
    "grid.color": GRID_COLOR,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 5,
    "savefig.bbox": "tight",
    "savefig.pad_inches": 0.06,
}
_RASTER_DPI = 160
_METADATA_WITHOUT_DATES: Mapping[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}
_SVG = "http://www.w3.org/2000/svg"
ElementTree.register_namespace("", _SVG)
ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")


@contextmanager
def use_chart_style() -> Iterator[None]:
    """Apply fsel's style instead of the user's matplotlibrc. Draw and render every chart inside this block."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


class Chart:
    """A figure with a description for screen readers, and tooltips for its SVG form."""

    def __init__(self, description: str, width: float, height: float) -> None:
        """`width` and `height` are in inches. The output is cropped or extended to fit what is drawn."""
        self.figure = Figure((width, height))
        self._description = description
        self._tooltips: dict[str, Sequence[str]] = {}  # by the gid of the artist

    def add_axes(self, left: float, bottom: float, width: float, height: float) -> Axes:
        """Add axes at a position in inches."""
        figure_width, figure_height = self.figure.get_size_inches()
        return self.figure.add_axes(
            (left / figure_width, bottom / figure_height, width / figure_width, height / figure_height)
        )

    def add_tooltips(self, artist: Artist, texts: Sequence[str]) -> None:
        """Attach a text to each marker of a line, or one text to an artist without markers."""
        artist.set_gid(gid := f"tooltip-{len(self._tooltips)}")
        self._tooltips[gid] = texts

    def render(self, file_format: str) -> bytes:
        """Return the content of an "svg", "png" or "pdf" file."""
        return self.render_svg().encode() if file_format == "svg" else self._save_figure(file_format)

    def render_svg(self) -> str:
        """Return an svg element, which is valid as a file and inside HTML."""
        root = ElementTree.fromstring(self._save_figure("svg"))
        root.attrib |= {"role": "img", "aria-label": replace_unprintable(self._description)}
        for group in root.iter(f"{{{_SVG}}}g"):
            # Group IDs are removed, since they would repeat among the charts of a page.
            if texts := self._tooltips.get(group.attrib.pop("id", "")):
                for element, text in zip(list(group.iter(f"{{{_SVG}}}use")) or [group], texts, strict=True):
                    element.insert(0, title := ElementTree.Element(f"{{{_SVG}}}title"))
                    title.text = replace_unprintable(text)
        return ElementTree.tostring(root, encoding="unicode")

    def _save_figure(self, file_format: str) -> bytes:
        buffer = io.BytesIO()
        metadata = _METADATA_WITHOUT_DATES[file_format]
        self.figure.savefig(buffer, format=file_format, dpi=_RASTER_DPI, metadata=metadata)
        return buffer.getvalue()


def add_legend(axes: Axes, entries: Sequence[tuple[str, Artist]], **placement: Any) -> None:
    """Add a legend of (label, handle) pairs, by default to the right of `axes`."""
    placement = {"loc": "upper left", "bbox_to_anchor": (1.02, 1)} | placement
    # The labels are set afterwards, since matplotlib 3.9 omits those that start with an underscore.
    legend = axes.legend([handle for _, handle in entries], ["label"] * len(entries), **placement)
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(shorten_label(label))


def get_series_color(index: int) -> str:
    return SERIES_COLORS[index % len(SERIES_COLORS)]


def get_series_marker(index: int) -> str:
    return SERIES_MARKERS[index % len(SERIES_MARKERS)]
