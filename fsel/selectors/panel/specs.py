"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import MethodSpec

METHODS = (
    MethodSpec(
        "panel",
        "A few complementary features that separate every pair of classes. Recommended with labels.",
        "fsel's own; see [panel.md](panel.md).",
        "panel.selector:select_panel",
        "A greedy search adds the feature that most lowers the confusion between classes, which is computed from "
        "the Mahalanobis distances between their means under a shrunken covariance. Every class has the same "
        "weight. The order is that of the search. The column `class` names the class that a feature marks, "
        "`direction` says whether it is `up` or `down` there, and the score is the size of that difference in "
        "moderated standard deviations.",
        "c·z, then 500²·n, then 500·c² for each step",
        "supervised",
        continuous_target=True,
        keywords=("biomarker", "biomarkers", "markers", "signature"),
    ),
)
