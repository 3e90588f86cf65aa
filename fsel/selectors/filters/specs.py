"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.spec import GRAPH_PARAMETERS, MethodSpec, ParameterSpec, PresetSpec, SizeLimit

_BINS = ParameterSpec(
    "bins",
    int,
    None,
    "Levels of equal frequency, in place of the default discretization.",
    minimum=2,
    maximum=64,
)
_COUNTING = "n·d, then k·d·(n/64 + c)"
_AS_INFOGAIN = "Values are discretized as for `infogain`. "
_GREEDY = "Features rank in the order of selection, and the score is the criterion's value at that step."
_RELIEF_PARAMETERS = (
    ParameterSpec("samples", int, None, "Use only this many query samples, drawn with the seed.", minimum=1),
    ParameterSpec(
        "categories",
        int,
        0,
        "Features with at most this many distinct values are categories, compared by mismatch.",
        minimum=0,
        maximum=64,
    ),
)
_RELIEF_LIMIT = SizeLimit(max_samples=100_000, max_values=2e8)

METHODS = (
    MethodSpec(
        "relief",
        "Relief: features that differ at the nearest miss but not at the nearest hit.",
        "Kira & Rendell, A Practical Approach to Feature Selection, ICML 1992.",
        "filters.relief:score_relief",
        "The score is the mean over samples of δ(nearest miss) − δ(nearest hit), where δ is the absolute "
        "difference divided by the feature's range, and neighbors are nearest under Σδ. This is "
        "Kononenko's form; the 1992 paper squares δ. The paper has two classes; with more, fsel takes the "
        "nearest miss of any class. Large data is processed in single precision.",
        "n²·d",
        "supervised",
        parameters=_RELIEF_PARAMETERS,
        limit=_RELIEF_LIMIT,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "relieff",
        "ReliefF: Relief with several neighbors in every class. Finds interactions.",
        "Kononenko, Estimating Attributes: Analysis and Extensions of RELIEF, ECML 1994.",
        "filters.relief:score_relieff",
        "As `relief`, with the mean δ to the nearest hits and to the nearest misses of each other class, "
        "weighted by that class's fraction of the other samples. A smaller class contributes all its "
        "samples. A continuous target gets RReliefF (Robnik-Šikonja & Kononenko 1997) with equal weights for "
        "the neighbors.",
        "n²·d",
        "supervised",
        parameters=(
            ParameterSpec("neighbors", int, 10, "Neighbors in each class.", minimum=1, grid=(3, 10, 30)),
            *_RELIEF_PARAMETERS,
        ),
        continuous_target=True,
        limit=_RELIEF_LIMIT,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "fisher",
        "Fisher score: between-class over within-class scatter.",
        "Duda, Hart & Stork, Pattern Classification, 2001.",
        "filters.univariate:score_fisher",
        "The score is b/e, with b = Σ n_q(m_q − m)² and e = Σ n_q·v_q for class sizes n_q, means m_q and "
        "variances v_q. It is infinite for a feature that is constant within every class.",
        "c·z",
        "supervised",
        paper=PresetSpec(),
        streams=True,
    ),
    MethodSpec(
        "fscore",
        "The F statistic of one-way ANOVA, or of a regression.",
        "Ding & Peng, Minimum Redundancy Feature Selection from Microarray Gene Expression Data, JBCB 3, "
        "2005.",
        "filters.univariate:score_f_statistic",
        "The Fisher score times (n − c)/(c − 1), so the two rank alike. For a continuous target it is "
        "(n − 2)·r²/(1 − r²). These are scikit-learn's `f_classif` and `f_regression`.",
        "c·z",
        "supervised",
        continuous_target=True,
        paper=PresetSpec(),
        streams=True,
    ),
    MethodSpec(
        "pearson",
        "Absolute correlation with the target.",
        "Guyon & Elisseeff, An Introduction to Variable and Feature Selection, JMLR 3, 2003.",
        "filters.univariate:score_pearson",
        "The score is |r|. For more than two classes fsel takes the largest |r| with any class's indicator.",
        "c·z",
        "supervised",
        continuous_target=True,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "chi2",
        "χ² between a feature's totals and the class sizes. For counts.",
        "Yang & Pedersen, A Comparative Study on Feature Selection in Text Categorization, ICML 1997.",
        "filters.univariate:score_chi2",
        "The score is Σ (observed − expected)²/expected over the feature's totals in each class, as in "
        "scikit-learn. fsel shifts a feature with negative values to a minimum of 0, with a warning.",
        "c·z",
        "supervised",
        unsupported_options=("scale",),
        paper=PresetSpec(),
    ),
    MethodSpec(
        "infogain",
        "Information gain: mutual information with the target.",
        "Quinlan, Induction of Decision Trees, Machine Learning 1, 1986.",
        "filters.information:score_information_gain",
        "The score is H(y) − H(y | f) in bits. Each feature, and a continuous target, is cut into three "
        "levels at the mean ± one standard deviation, as by Ding & Peng.\n\nThree rules are fsel's own. If at most "
        "10% of the values (or one) lie outside the cuts, they are outliers, and the cuts are computed again without "
        "them. If they are more than 2% (and two), they are instead a tail, which changes nothing, or a "
        "well-separated group, which keeps its level while the other values are cut at their mean. A "
        "feature with no more distinct values than levels keeps them. Data that is already discrete is not cut: no "
        "feature has more than 10 values, or more than one for every 5 samples.",
        "n·d",
        "supervised",
        parameters=(_BINS,),
        continuous_target=True,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "gini",
        "Gini impurity after the feature's best split.",
        "Breiman, Friedman, Olshen & Stone, Classification and Regression Trees, 1984.",
        "filters.univariate:score_gini",
        "The score is the minimum size-weighted impurity 1 − Σ P(q)² of the two sides, over all thresholds; "
        "smaller is better.",
        "d·n·log n",
        "supervised",
        paper=PresetSpec(),
    ),
    MethodSpec(
        "mrmr",
        "mRMR: relevant features that are not redundant.",
        "Peng, Long & Ding, Feature Selection Based on Mutual Information, IEEE TPAMI 27, 2005.",
        "filters.information:select_mrmr",
        "Each step takes the best feature by relevance against mean redundancy with those already selected. "
        "FCQ divides the F statistic by the mean |correlation|. MID is I(f; y) − mean I(f; s), and MIQ is "
        "their quotient; for these two, values are discretized as for `infogain`. "
        + _GREEDY
        + " The papers have no floor. Its default is that of mrmr-selection; near 1/√n it also stops a weak "
        "feature from winning by a chance lack of correlation.",
        f"k·z for FCQ; otherwise {_COUNTING}",
        "supervised",
        parameters=(
            ParameterSpec("variant", str, "FCQ", "The criterion.", ("FCQ", "MID", "MIQ")),
            ParameterSpec(
                "floor", float, 1e-3, "The minimum redundancy of a pair, in FCQ and MIQ.", exclusive_minimum=0
            ),
            _BINS,
        ),
        applies_when={"bins": ("variant", ("MID", "MIQ")), "floor": ("variant", ("FCQ", "MIQ"))},
        continuous_target=True,
        paper=PresetSpec(parameters={"variant": "MID"}),
    ),
    MethodSpec(
        "jmi",
        "JMI: features that are informative in pairs with those selected.",
        "Yang & Moody, Data Visualization and Feature Selection, NIPS 1999.",
        "filters.information:select_jmi",
        "Each step takes the largest mean I(f, s; y) over the selected features s. " + _AS_INFOGAIN + _GREEDY,
        _COUNTING,
        "supervised",
        parameters=(_BINS,),
        continuous_target=True,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "cmim",
        "CMIM: features that add information to each one selected.",
        "Fleuret, Fast Binary Feature Selection with Conditional Mutual Information, JMLR 5, 2004.",
        "filters.information:select_cmim",
        "Each step takes the largest min I(f; y | s) over the selected features s; fsel breaks ties by I(f; "
        "y). With `include_relevance`, I(f; y) is part of the minimum, as in praznik. "
        + _AS_INFOGAIN
        + _GREEDY,
        _COUNTING,
        "supervised",
        parameters=(
            _BINS,
            ParameterSpec("include_relevance", bool, False, "Include I(f; y) in the minimum."),
        ),
        continuous_target=True,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "trace-ratio",
        "Trace ratio: the subset with the best summed scatter ratio.",
        "Nie, Xiang, Jia, Zhang & Yan, Trace Ratio Criterion for Feature Selection, AAAI 2008.",
        "filters.trace_ratio:select_trace_ratio",
        "The k features with the largest λ = Σb/Σe, which is the global optimum, for b and e as in "
        "`fisher`. The score is b − λe. It favours features of small variance; on standardized data it "
        "ranks as `fisher` does. The unsupervised form has the denominator and the numerator of `lapscore` "
        "as b and e, and only it uses the graph options.",
        "c·z, or the graph",
        "supervised",
        parameters=(
            ParameterSpec("supervised", bool, True, "Use the classes, or else the neighbor graph."),
            *GRAPH_PARAMETERS,
        ),
        depends_on_k=True,
        applies_when={parameter.name: ("supervised", (False,)) for parameter in GRAPH_PARAMETERS},
        unsupervised_when=lambda parameters: not parameters["supervised"],
        paper=PresetSpec(),
    ),
    MethodSpec(
        "fisher-markov",
        "The Fisher-Markov selector with a linear kernel.",
        "Cheng, Zhou & Cheng, The Fisher-Markov Selector, IEEE TPAMI 33, 2011.",
        "filters.univariate:score_fisher_markov",
        "The score is b/n − γ·variance, with b as in `fisher`. It favours features of large variance; on "
        "standardized data it ranks as `fisher` does. fsel does not have the paper's quadratic kernel.",
        "c·z",
        "supervised",
        parameters=(ParameterSpec("gamma", float, -0.5, "γ.", grid=(-0.5, 0.0, 0.5)),),
        paper=PresetSpec(),
    ),
    MethodSpec(
        "hsic",
        "BAHSIC and FOHSIC: the subset that depends most on the target, linearly or not.",
        "Song, Smola, Gretton, Bedo & Borgwardt, Feature Selection via Dependence Maximization, JMLR 13, "
        "2012.",
        "filters.hsic:select_hsic",
        "Each round drops, or adds, the features whose own removal or addition leaves the highest unbiased "
        "HSIC, under the kernel exp(−‖x − x'‖²/2m) on m features. The score is what the feature contributed "
        "in its last round. A continuous target has a Gaussian kernel as wide as its standard deviation. "
        "With the linear kernel, each feature has its own HSIC and there is no search.\n\nTwo things are "
        "fsel's own. Above `block` samples, HSIC is the mean over stratified blocks, so that the time grows "
        "linearly in n. Forward batches grow with the subset, so that the first features are added one "
        "at a time. Large data is processed in single precision.",
        "n·min(n, block)·d/step",
        "supervised",
        "standard",
        (
            ParameterSpec("direction", str, "backward", "BAHSIC or FOHSIC.", ("backward", "forward")),
            ParameterSpec("kernel", str, "gaussian", "The kernel on the features.", ("gaussian", "linear")),
            ParameterSpec(
                "step",
                float,
                0.1,
                "The fraction of the subset that a round changes; 0 is one feature.",
                minimum=0,
                maximum=0.9,
            ),
            ParameterSpec("block", int, 500, "The maximum number of samples in a block.", minimum=8),
        ),
        continuous_target=True,
        applies_when=dict.fromkeys(("direction", "step"), ("kernel", ("gaussian",))),
        limit=SizeLimit(max_values=1e8),
        paper=PresetSpec(parameters={"block": 1000000000}),
    ),
)
