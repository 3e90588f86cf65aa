"""Display text that tables, charts and pages share. Imports no NumPy."""

import re
from collections.abc import Mapping

ScoreRow = Mapping[str, object]  # a row of an evaluation: `method`, `k` and the scores

MISSING = "–"
BASELINE_LABELS = {"all": "all features", "random": "random subsets"}
_SCORE_LABELS = {
    "r2": "R²",
    "c_index": "C-index",
    "balanced_acc": "balanced ACC",
    "balanced_brier": "1 − Brier score",
}
# Control and bidirectional formatting characters, and code points that XML forbids.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def format_score_name(name: str) -> str:
    return _SCORE_LABELS.get(name) or (name.upper() if len(name) <= 4 else name.replace("_", " "))


def replace_unprintable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def shorten_label(text: str, max_length: int = 40) -> str:
    """Return `text` as one printable line of at most `max_length` characters."""
    text = " ".join(replace_unprintable(text).split())
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
