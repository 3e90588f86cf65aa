"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import MethodSpec, ParameterSpec, SizeLimit

METHODS = (
    MethodSpec(
        "sequential",
        "Forward or backward search around a learner.",
        "Kohavi & John, Wrappers for Feature Subset Selection, Artificial Intelligence 97, 1997; Dy & "
        "Brodley, Feature Selection for Unsupervised Learning, JMLR 5, 2004.",
        "wrappers.sequential:select_sequential",
        "Each step adds, or drops, the feature that leaves the best cross-validated accuracy, which is the "
        "score. Error counts within one standard error of the minimum count as equal, and the wider mean "
        "margin decides. That rule is fsel's own: it resists noise, and continues past 100%. The learners "
        "are Gaussian naive Bayes with 1% of the mean variance added to each variance, a linear "
        "least-squares SVM with C = 1, and the nearest neighbor; these forms are fsel's choice, since they "
        "update in closed form. (Least squares can overlook a class that lies between two others.) Without "
        "`-k`, a forward search stops after 100 features and the rest follow by their last "
        "scores.\n\n`kmeans` needs no labels, and its score is Tr(S_w⁻¹·S_b) of the subset's own clusters. "
        "Only subsets of one size are compared, so Dy & Brodley's cross-projection between sizes is not "
        "applied.",
        "k·c·n·d for bayes and svm; k·n²·candidates for knn; k·candidates clusterings for kmeans",
        "supervised",
        "standard",
        (
            ParameterSpec("learner", str, "bayes", "The learner.", ("bayes", "svm", "knn", "kmeans")),
            ParameterSpec(
                "direction", str, "forward", "Add features, or drop them.", ("forward", "backward")
            ),
            ParameterSpec("cv", int, 5, "Stratified folds.", minimum=2),
            ParameterSpec(
                "tolerance", float, 1.0, "Standard errors within which accuracies are equal.", minimum=0
            ),
            ParameterSpec(
                "step",
                float,
                0.1,
                "The fraction removed in a backward round; 0 is one feature.",
                minimum=0,
                maximum=0.9,
            ),
            ParameterSpec(
                "candidates",
                int,
                None,
                "Search only this many features, the best by Fisher score or for kmeans by variance; the "
                "others follow without a score. By default 300 for knn and kmeans, and otherwise as many as "
                "make 6 million values, at least 300.",
                minimum=1,
            ),
        ),
        uses_clusters=True,
        applies_when={
            "step": ("direction", ("backward",)),
            **dict.fromkeys(("cv", "tolerance"), ("learner", ("bayes", "svm", "knn"))),
        },
        unsupervised_when=lambda parameters: parameters["learner"] == "kmeans",
        limit=SizeLimit(max_values=1e8),
    ),
)
