"""The comparisons that peers.py times. Each row pairs one fsel call with one peer call."""

from typing import NamedTuple

K = 100


class Job(NamedTuple):
    """`call` sees X, y, k and threads, and assigns the column indices to `selected` (from 1 in R).

    Python code may use `np` and `top(scores)`; R code may use `top(scores)`. `setup` runs once before `call`, and
    counts only towards the whole process.
    """

    method: str
    peer: str
    setup: str
    call: str
    options: dict | None = None  # method parameters, or other keywords of fsel.rank
    language: str = "python"
    values: str = "expression"  # a key of peers.SIMULATORS
    shapes: tuple = ("wide", "mid", "tall")  # keys of peers.SHAPES, or the names of the survey's MAT files
    same_variant: bool = True  # whether the two selections should agree
    quick: bool = True  # False for a slow peer that a faster one makes redundant, which --quick skips


def build_praznik_job(method, call, options=None, values="levels", **fields):
    return Job(method, "praznik", "library(praznik)", call, options, "R", values, **fields)


def build_sklearn_job(method, function, scores="{}(X, y)[0]", **fields):
    setup = f"from sklearn.feature_selection import {function}"
    return Job(method, "scikit-learn", setup, f"selected = top({scores.format(function)})", **fields)


def build_skfeature_job(method, module, call, setup="", **fields):
    package, _, name = module.rpartition(".")
    setup += f"from skfeature.function.{package} import {name}"
    return Job(method, "scikit-feature", setup, call, **{"same_variant": False, "quick": False, **fields})


def build_fast_select_job(method, neighbors, **fields):
    model = f"ReliefF(k, n_neighbors={neighbors}, backend='cpu', n_jobs=threads)"
    call = f"selected = top({model}.fit(X, y).feature_importances_)"
    return Job(method, "fast-select", "from fast_select import ReliefF", call, **fields)


MRMRS_SETUP = """
import polars as pl
from mrmrs import mrmr
frame, target = pl.DataFrame(X, schema=[str(j) for j in range(X.shape[1])]), pl.Series(y)
"""
GRAPH_SETUP = "from skfeature.utility.construct_W import construct_W\n"
GRAPH = """
c = len(np.unique(y))
W = construct_W(X.copy(), metric="euclidean", neighbor_mode="knn", weight_mode="heat_kernel", k=5,
                t=np.sqrt(2 * X.var(axis=0).sum()))
"""
STUMPS = """
trees = [DecisionTreeClassifier(max_depth=1).fit(column[:, None], y).tree_ for column in X.T]
selected = top(-np.array([tree.impurity[1:] @ tree.n_node_samples[1:] for tree in trees]))
"""
FOREST_SETUP = "from sklearn.ensemble import RandomForestClassifier"
FOREST = "selected = top(RandomForestClassifier(50, n_jobs=threads).fit(X, y).feature_importances_)"
MI_SCORES = "selected <- top(miScores(X, y, threads))"
PRAZNIK_GREEDY = {
    "mrmr": ("MRMR", {"variant": "MID"}),
    "jmi": ("JMI", None),
    "cmim": ("CMIM", {"include_relevance": True}),
}

FILTER_JOBS = [
    build_sklearn_job("variance", "VarianceThreshold", "{}().fit(X).variances_"),
    build_sklearn_job("fscore", "f_classif"),
    build_sklearn_job("fisher", "f_classif", quick=False),
    build_sklearn_job("pearson", "r_regression", "np.abs({}(X, y))", values="binary"),
    build_sklearn_job("chi2", "chi2", values="counts"),
    Job(
        "chi2",
        "fast-select",
        "from fast_select import chi2",
        "selected = top(chi2(X, y)[0])",
        values="counts",
    ),
    Job("gini", "scikit-learn", "from sklearn.tree import DecisionTreeClassifier", STUMPS, quick=False),
    # On continuous values praznik cuts ten bins of equal width, so only the runs on levels can agree.
    build_praznik_job("infogain", MI_SCORES),
    build_praznik_job("infogain", MI_SCORES, values="expression", same_variant=False),
    *(
        build_praznik_job(
            method,
            f"selected <- {function}(X, y, k, threads)$selection",
            options,
            values,
            same_variant=values == "levels",
            quick=values == "levels",
        )
        for method, (function, options) in PRAZNIK_GREEDY.items()
        for values in ("levels", "expression")
    ),
    Job(
        "mrmr",
        "mrmrs",
        MRMRS_SETUP,
        "selected = [int(f.name) for f in mrmr(frame, target, k, 'classification')]",
    ),
    Job(
        "forest", "scikit-learn", FOREST_SETUP, FOREST, {"n_estimators": 50}, same_variant=False, quick=False
    ),
    build_fast_select_job("relieff", 10),
    build_fast_select_job("relief", 1, values="binary", quick=False),
    build_skfeature_job(
        "trace-ratio", "similarity_based.trace_ratio", "trace_ratio.trace_ratio(X, y, k)", shapes=("TOX-171",)
    ),
]

UNSUPERVISED_JOBS = [
    build_skfeature_job(
        "ndfs",
        "sparse_learning_based.NDFS",
        GRAPH + "NDFS.ndfs(X, W=W, n_clusters=c)",
        GRAPH_SETUP,
        shapes=("TOX-171", "COIL20"),
    ),
    build_skfeature_job(
        "udfs",
        "sparse_learning_based.UDFS",
        "UDFS.udfs(X, gamma=0.1, n_clusters=len(np.unique(y)))",
        shapes=("COIL20",),
    ),
    build_skfeature_job(
        "mcfs",
        "sparse_learning_based.MCFS",
        GRAPH + "MCFS.mcfs(X, None, k, W=W, n_clusters=c)",
        GRAPH_SETUP,
        shapes=("TOX-171", "COIL20"),
    ),
    build_skfeature_job(
        "spec", "similarity_based.SPEC", "SPEC.spec(X, style=0)", shapes=("TOX-171", "COIL20")
    ),
    build_skfeature_job(
        "lapscore",
        "similarity_based.lap_score",
        GRAPH + "lap_score.lap_score(X, y, W=W)",
        GRAPH_SETUP,
        shapes=("TOX-171", "COIL20"),
    ),
]

STANDARDIZE = (
    "Z = (X - X.mean(axis=0)) / X.std(axis=0); n = len(y); Y = np.eye(y.max() + 1)[y]; Y -= Y.mean(axis=0)\n"
)
# Of the binomial log likelihood. The squared hinge has four times this gradient at zero.
MAX_GRADIENT = "g = np.abs(Y[:, 1] @ Z).max()\n"
SUPPORT = "w = np.abs(np.atleast_2d(model.coef_)).sum(axis=0); selected = [j for j in top(w) if w[j]]"
GLMNET_PATH = """
    fit <- glmnet(X, {target}, family = "{family}", alpha = {alpha}, dfmax = k,
                  pmax = ncol(X), lambda.min.ratio = 1e-4{more})
    w <- Reduce(`+`, lapply(if (is.list(fit$beta)) fit$beta else list(fit$beta), function(b) abs(b[, ncol(b)])))
    selected <- head(order(-w)[1:sum(w > 0)], k)
"""
CONTINUOUS = {"target_type": "continuous"}
ELASTIC_NET = "ElasticNet(0.2 * g / n / y.std(), l1_ratio=0.5).fit(Z, y / y.std())"
MULTITASK = "MultiTaskLasso(0.3 * np.linalg.norm(Y.T @ Z, axis=0).max() / n).fit(Z, Y)"
R_SURVIVAL_TARGET = "with(list(t = as.numeric(levels(y))[y]), cbind(time = t, status = t %% 4 > 0))"
COXNET_SETUP = "from sksurv.linear_model import CoxnetSurvivalAnalysis; from sksurv.util import Surv"
# A path of two penalties: the lowest that makes every weight zero, and half of it.
COXNET = """
Z = (X - X.mean(axis=0)) / X.std(axis=0)
model = CoxnetSurvivalAnalysis(n_alphas=2, alpha_min_ratio=0.5).fit(Z, Surv.from_arrays(y % 4 > 0, y))
w = np.abs(model.coef_[:, -1]); selected = [j for j in top(w) if w[j]]
"""
RFE = """
Z, kept = (X - X.mean(axis=0)) / X.std(axis=0), np.arange(X.shape[1])
while len(kept) > k:
    w = np.square(LinearSVC().fit(Z[:, kept], y).coef_).sum(axis=0)
    kept = kept[np.argsort(-w)[: max(k, int(0.9 * len(kept)))]]
selected = kept
"""


def build_glmnet_job(method, family, alpha, values, options=None, target="y", more=""):
    """Both programs lower the penalty until k features have a weight."""
    call = GLMNET_PATH.format(family=family, alpha=alpha, target=target, more=more)
    return Job(method, "glmnet", "library(glmnet)", call, options, "R", values)


def build_fixed_penalty_job(method, peer, module, model, values="binary", **options):
    """Both programs solve for one penalty, a tenth of the lowest that makes every weight zero."""
    setup = f"from {module} import {model.partition('(')[0]}"
    call = f"{STANDARDIZE}{MAX_GRADIENT}model = {model}\n{SUPPORT}"
    return Job(method, peer, setup, call, {"penalty": 0.1, **options}, values=values)


LINEAR_JOBS = [
    *(
        build_glmnet_job(method, family, alpha, values)
        for method, alpha in (("l1-logistic", 1), ("elastic-net", 0.5))
        for family, values in (("binomial", "binary"), ("multinomial", "expression"))
    ),
    build_glmnet_job("elastic-net", "gaussian", 0.5, "binary", CONTINUOUS, "as.numeric(y)"),
    build_glmnet_job("multitask-l21", "mgaussian", 1, "expression", target="model.matrix(~ y - 1)"),
    build_glmnet_job("cox-net", "cox", 0.5, "survival", target=R_SURVIVAL_TARGET),
    Job("cox-net", "scikit-survival", COXNET_SETUP, COXNET, {"penalty": 0.5}, values="survival"),
    build_fixed_penalty_job(
        "l1-logistic", "skglm", "skglm", "SparseLogisticRegression(0.1 * g / n).fit(Z, y)"
    ),
    build_fixed_penalty_job(
        "l1-logistic",
        "liblinear",
        "sklearn.linear_model",
        "LogisticRegression(l1_ratio=1, C=10 / g, solver='liblinear').fit(Z, y)",
    ),
    build_fixed_penalty_job(
        "l1-svm", "liblinear", "sklearn.svm", "LinearSVC(penalty='l1', C=2.5 / g).fit(Z, y)"
    ),
    *(
        build_fixed_penalty_job("elastic-net", peer, module, ELASTIC_NET, **CONTINUOUS)
        for peer, module in (("skglm", "skglm"), ("scikit-learn", "sklearn.linear_model"))
    ),
    Job(
        "multitask-l21",
        "scikit-learn",
        "from sklearn.linear_model import MultiTaskLasso",
        f"{STANDARDIZE}model = {MULTITASK}\n{SUPPORT}",
        same_variant=False,
    ),
    Job("svm-rfe", "liblinear", "from sklearn.svm import LinearSVC", RFE, same_variant=False),
]

SCANPY_SETUP = "import scanpy as sc, pandas as pd"
SCANPY_LOGNORM = (
    "cells = sc.AnnData(X.copy()); sc.pp.normalize_total(cells, target_sum=1e4); sc.pp.log1p(cells)"
)
SCRANPY_LOGNORM = (
    "counts = X.T; factors = scranpy.center_size_factors(np.asarray(X.sum(axis=1), float).ravel())\n"
    "logs = scranpy.normalize_counts(counts, factors)"
)


def build_cell_job(method, peer, setup, call, same_variant=True, **options):
    options = {"normalize": "lognorm", **options}
    return Job(
        method, peer, setup, call, options, values="cells", shapes=("cells",), same_variant=same_variant
    )


def build_scanpy_hvg_job(flavor, module="sc.pp", prepare="cells = sc.AnnData(X)"):
    call = (
        f"{prepare}; {module}.highly_variable_genes(cells, flavor={flavor!r}, n_top_genes=k)\n"
        "selected = np.flatnonzero(cells.var['highly_variable'])"
    )
    return build_cell_job("hvg", "scanpy", SCANPY_SETUP, call, flavor=flavor)


WILCOXON = """
cells.obs["label"] = pd.Categorical(y.astype(str))
sc.tl.rank_genes_groups(cells, "label", method="wilcoxon", tie_correct=True, n_genes=k)
"""
SCRANPY_MARKERS = "scranpy.score_markers(logs, y, num_threads=threads)"

OMICS_JOBS = [
    build_cell_job("wilcoxon", "scanpy", SCANPY_SETUP, SCANPY_LOGNORM + WILCOXON, same_variant=False),
    build_cell_job("wilcoxon", "scranpy", "import scranpy", f"{SCRANPY_LOGNORM}\n{SCRANPY_MARKERS}", False),
    build_scanpy_hvg_job("seurat", prepare=SCANPY_LOGNORM),
    build_scanpy_hvg_job("seurat_v3"),
    build_scanpy_hvg_job("pearson_residuals", "sc.experimental.pp"),
    build_cell_job(
        "hvg",
        "scranpy",
        "import scranpy",
        f"{SCRANPY_LOGNORM}\n"
        "selected = top(scranpy.model_gene_variances(logs, num_threads=threads)['statistics']['residual'])",
        same_variant=False,
    ),
]

JOBS = [*FILTER_JOBS, *LINEAR_JOBS, *OMICS_JOBS, *UNSUPERVISED_JOBS]
