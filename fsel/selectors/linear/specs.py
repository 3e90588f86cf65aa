"""Declarations of the methods in this package. Imports no NumPy."""

from fsel.selectors.penalty_specs import UNITS
from fsel.selectors.spec import (
    GRAPH_PARAMETERS,
    MethodSpec,
    ParameterSpec,
    PresetSpec,
    build_iteration_parameters,
)

_PENALTY = ParameterSpec(
    "penalty",
    float,
    None,
    "The ℓ1 weight, as a fraction of the lowest one that makes every weight zero. By default it is lowered until k "
    "features have a weight, or is 0.1 without k.",
    exclusive_minimum=0,
    grid=(0.01, 0.03, 0.1, 0.3),
)
_NOISE_UNITS = "λ as a multiple of the noise threshold: at 1, a feature of pure noise seldom gets a weight."
_NOISE_GRID = (0.1, 0.3, 1.0, 3.0)
_C = ParameterSpec(
    "C", float, None, "The weight of the loss against the penalty. Overrides penalty.", exclusive_minimum=0
)
_SVM_LOSS = ParameterSpec("loss", str, "squared", "The squared hinge or the hinge.", ("squared", "hinge"))
_MULTICLASS = ParameterSpec(
    "multiclass", str, "joint", "One model for all classes, or one versus the rest.", ("joint", "ovr")
)
_ITERATIONS = build_iteration_parameters(20_000, 1e-4, "the largest KKT violation, relative to the penalty,")
_ELASTIC_NET_PARAMETERS = (
    _PENALTY,
    ParameterSpec(
        "alpha", float, None, "α, which is `lambda` in glmnet. Overrides penalty.", exclusive_minimum=0
    ),
    ParameterSpec(
        "l1_ratio", float, 0.5, "r, which is `alpha` in glmnet. 1 gives the lasso.", minimum=1e-3, maximum=1
    ),
    *_ITERATIONS,
)
_SPARSE_COST = "c·z for each working set, and n·m² + m³ for each Newton step on its m weights"
_SPARSE_SCORE = " The score is Σ|w| over the outputs; see [sparse linear models](linear-models.md)."
_JOINT_HINGE = (
    " For more than two classes, fsel sums the loss over the margins between a sample's class and each other "
    "class (Weston & Watkins)."
)
_BRADLEY = "Bradley & Mangasarian, Feature Selection via Concave Minimization and Support Vector Machines, ICML 1998."

METHODS = (
    MethodSpec(
        "elastic-net",
        "Linear or logistic regression with ℓ1 and ℓ2 penalties, which keeps correlated features together.",
        "Zou & Hastie, Regularization and Variable Selection via the Elastic Net, JRSS B 67, 2005.",
        "linear.elastic_net:select_elastic_net",
        "It minimizes loss/n + α·(r·‖W‖₁ + (1 − r)·‖W‖²/2), with unpenalized intercepts. The loss is the binomial or "
        "multinomial negative log likelihood for classes, and half the squared error for a continuous target. That "
        "target is standardized for the fit, so α does not depend on its unit." + _SPARSE_SCORE,
        _SPARSE_COST,
        "supervised",
        "standard",
        _ELASTIC_NET_PARAMETERS,
        continuous_target=True,
        penalty_parameters=("penalty", "alpha"),
        keywords=("lasso", "glmnet", "enet", "elasticnet"),
    ),
    MethodSpec(
        "l1-logistic",
        "Logistic regression with an ℓ1 penalty.",
        "Ng, Feature Selection, L1 vs. L2 Regularization, and Rotational Invariance, ICML 2004.",
        "linear.sparse_classifiers:select_l1_logistic",
        "It minimizes ‖W‖₁ + C·Σ log(1 + e^(−margin)), with unpenalized intercepts. The joint model for more "
        "than two classes is the multinomial one." + _SPARSE_SCORE,
        _SPARSE_COST,
        "supervised",
        "standard",
        (_PENALTY, _C, _MULTICLASS, *_ITERATIONS),
        penalty_parameters=("penalty", "C"),
        keywords=("lasso", "l1"),
        paper=PresetSpec(),
    ),
    MethodSpec(
        "l1-svm",
        "A linear SVM with an ℓ1 penalty.",
        _BRADLEY,
        "linear.sparse_classifiers:select_l1_svm",
        "It minimizes ‖W‖₁ + C·Σ loss(margin), with unpenalized intercepts. The default loss is the squared "
        "hinge, as in scikit-learn; `loss=hinge` solves the paper's linear program, which is much slower."
        + _JOINT_HINGE
        + _SPARSE_SCORE,
        _SPARSE_COST,
        "supervised",
        "standard",
        (_PENALTY, _C, _SVM_LOSS, _MULTICLASS, *_ITERATIONS),
        penalty_parameters=("penalty", "C"),
        paper=PresetSpec(parameters={"loss": "hinge"}),
    ),
    MethodSpec(
        "fsv",
        "FSV: a linear SVM with a concave penalty that approximates the number of features.",
        _BRADLEY,
        "linear.sparse_classifiers:select_fsv",
        "It minimizes Σ(1 − exp(−α|w|))/α + C·Σ loss(margin) by a sequence of reweighted ℓ1 problems, and so finds a "
        "local minimum. The paper starts from random weights and uses `loss=hinge`; fsel starts from the solution "
        "of `l1-svm`, whose default loss it shares. A large weight costs no more than a moderate one, so the model "
        "drops redundant features, and on separable classes often has fewer than k. Features without a weight "
        "follow in the order of `l1-svm`." + _JOINT_HINGE + _SPARSE_SCORE,
        "that of l1-svm for each reweighting",
        "supervised",
        "standard",
        (
            _PENALTY,
            _C,
            ParameterSpec("alpha", float, 5.0, "α, for data with a mean variance of 1.", exclusive_minimum=0),
            _SVM_LOSS,
            _MULTICLASS,
            *_ITERATIONS,
        ),
        penalty_parameters=("penalty", "C"),
        paper=PresetSpec(parameters={"loss": "hinge"}),
    ),
    MethodSpec(
        "hhsvm",
        "HHSVM: a Huberized SVM with an elastic net, which keeps correlated features together.",
        "Wang, Zhu & Zou, Hybrid Huberized Support Vector Machines for Microarray Classification, ICML 2007.",
        "linear.sparse_classifiers:select_hhsvm",
        "It minimizes Σ φ(margin) + λ₁‖W‖₁ + λ₂‖W‖²/2, where φ is the hinge, made quadratic over a width of δ."
        + _JOINT_HINGE
        + _SPARSE_SCORE,
        _SPARSE_COST,
        "supervised",
        "standard",
        (
            _PENALTY,
            ParameterSpec(
                "ridge",
                float,
                0.1,
                "λ₂ as a fraction of the mean squared column norm.",
                minimum=0,
                grid=(0.01, 0.1, 1.0),
            ),
            ParameterSpec("lambda1", float, None, "λ₁. Overrides penalty.", exclusive_minimum=0),
            ParameterSpec("lambda2", float, None, "λ₂. Overrides ridge.", minimum=0),
            ParameterSpec("delta", float, 2.0, "δ.", exclusive_minimum=0),
            _MULTICLASS,
            *_ITERATIONS,
        ),
        penalty_parameters=("penalty", "lambda1"),
        paper=PresetSpec(),
    ),
    MethodSpec(
        "multitask-l21",
        "Least squares on all classes at once, with an ℓ2,1 penalty.",
        "Obozinski, Taskar & Jordan, Multi-Task Feature Selection, 2006; Argyriou, Evgeniou & Pontil, "
        "Multi-Task Feature Learning, NIPS 2006.",
        "linear.multitask:select_multitask_l21",
        "It minimizes ½‖XW − Y‖² + λ‖W‖₂₁, with X and the one-hot or continuous Y centered. The score is the norm of "
        "the feature's row; see [sparse linear models](linear-models.md).",
        _SPARSE_COST,
        "supervised",
        "standard",
        (
            ParameterSpec(
                "penalty",
                float,
                None,
                _NOISE_UNITS + " By default it is lowered until k features have a weight, or is 1 without k.",
                exclusive_minimum=0,
                grid=_NOISE_GRID,
            ),
            UNITS,
            *_ITERATIONS,
        ),
        continuous_target=True,
        penalty_parameters=("penalty",),
        keywords=("lasso", "group-lasso"),
        paper=PresetSpec(),
    ),
    MethodSpec(
        "online-l21",
        "Multi-task ℓ2,1 selection by dual averaging, one batch of samples at a time.",
        "Yang, Lyu & King, Efficient Online Learning for Multitask Feature Selection, ACM TKDD 7, 2013.",
        "linear.multitask:select_online_l21",
        "After t batches, W = −(√t/γ)·shrink(G, λ), where G is the mean gradient of the mean squared loss so far. "
        "It makes a fixed number of passes in a seeded order, and so reports no convergence. The score is the norm "
        "of the feature's row in G, which gives the order of W and also orders its zero rows. That score and the "
        "relative units are fsel's own.",
        "passes·c·(z + d·n/batch_size)",
        "supervised",
        "standard",
        (
            ParameterSpec("penalty", float, 1.0, _NOISE_UNITS, exclusive_minimum=0, grid=_NOISE_GRID),
            ParameterSpec(
                "gamma",
                float,
                1.0,
                "Inverse step size, in units of a batch's curvature.",
                exclusive_minimum=0,
            ),
            ParameterSpec("batch_size", int, 32, "Maximum number of samples in a batch.", minimum=1),
            ParameterSpec("passes", int, 5, "Number of passes over the samples.", minimum=1),
            UNITS,
        ),
        continuous_target=True,
        paper=PresetSpec(),
    ),
    MethodSpec(
        "svm-rfe",
        "SVM-RFE: recursive elimination by the weights of a linear SVM.",
        "Guyon, Weston, Barnhill & Vapnik, Gene Selection for Cancer Classification Using Support Vector "
        "Machines, Machine Learning 46, 2002.",
        "linear.svm_rfe:select_svm_rfe",
        "Each round fits one-versus-one SVMs and drops the features with the smallest w², summed over the pairs of "
        "classes. The last to go ranks first, and the score is that sum in the feature's last round. The paper "
        "drops one feature or a half; the default fraction is fsel's own.\n\nUp to 300 samples, and up to 2,000 "
        "while there are more features than samples, the fit is that of scikit-learn's `SVC`. Otherwise it is "
        "approximate: 60 to 1,000 epochs of LIBLINEAR's dual coordinate descent, and once a pair has ten samples for "
        "each feature, Newton steps on a hinge that is smoothed between the margins 0.75 and 1.25.",
        "log(d)/step rounds, each of c·z for an epoch or a Newton step",
        "supervised",
        "standard",
        (
            ParameterSpec(
                "C", float, 1.0, "The weight of the hinge loss.", exclusive_minimum=0, grid=(0.01, 0.1, 1.0)
            ),
            ParameterSpec(
                "step",
                float,
                None,
                "The fraction dropped in a round; 0 is one feature. By default 0.1, or 0.25 above 2,000 samples.",
                minimum=0,
                maximum=0.9,
            ),
        ),
        paper=PresetSpec(parameters={"step": 0.0}),
    ),
    MethodSpec(
        "cox",
        "The score test of a Cox model of each feature alone, for survival times.",
        "Cox, Regression Models and Life-Tables, JRSS B 34, 1972.",
        "linear.cox:score_cox",
        "The score is U²/I, where U and −I are the first and second derivatives of the log partial likelihood at a "
        "weight of zero, with Breslow's rule for tied times. Without an association it is about χ² with one degree "
        "of freedom. The column `direction` is `up` if higher values go with a higher hazard, else `down`.",
        "n·d",
        "supervised",
        survival_target=True,
        keywords=("survival", "coxph", "logrank"),
    ),
    MethodSpec(
        "cox-net",
        "A Cox model with ℓ1 and ℓ2 penalties, for survival times.",
        "Simon, Friedman, Hastie & Tibshirani, Regularization Paths for Cox's Proportional Hazards Model via "
        "Coordinate Descent, Journal of Statistical Software 39, 2011.",
        "linear.elastic_net:select_elastic_net",
        "As `elastic-net`, with the negative log partial likelihood as the loss and Breslow's rule for tied times. "
        "`alpha` and `l1_ratio` are those of scikit-survival's `CoxnetSurvivalAnalysis`." + _SPARSE_SCORE,
        _SPARSE_COST,
        "supervised",
        "standard",
        _ELASTIC_NET_PARAMETERS,
        survival_target=True,
        penalty_parameters=("penalty", "alpha"),
        keywords=("survival", "coxnet"),
    ),
    MethodSpec(
        "fs-manifold",
        "FS-Manifold: a Laplacian SVM with k gated features.",
        "Xu, King, Lyu & Jin, Discriminative Semi-Supervised Feature Selection via Manifold Regularization, "
        "IEEE TNN 21, 2010.",
        "linear.fs_manifold:select_fs_manifold",
        "It minimizes ½Σ ‖v_j‖²/z_j + (ρ/2)·Tr(V'X'LXV) + (C/l)·Σ φ(margin) over the weights V and gates 0 "
        "≤ z ≤ 1 with Σz = k. L is D − S divided by the summed degrees, and the loss covers the l labeled "
        "samples. The score is ‖v_j‖, or negative for a zero gate as in `l1-svm`.\n\nThe paper solves a "
        "two-class saddle-point problem by the level method. This convex form, its solver, and the "
        "Huberized φ of `hhsvm`, which tends to the paper's hinge as δ falls, are fsel's own." + _JOINT_HINGE,
        "the graph, then c·z for each working set, and c·n·(its size) for each step",
        "semi-supervised",
        "center",
        (
            ParameterSpec(
                "C", float, 0.1, "The weight of the mean loss.", exclusive_minimum=0, grid=(0.01, 0.1, 1.0)
            ),
            ParameterSpec("rho", float, 0.01, "ρ.", minimum=0, grid=(0.001, 0.01, 0.1)),
            ParameterSpec("delta", float, 1.0, "δ.", exclusive_minimum=0),
            _MULTICLASS,
            *_ITERATIONS,
            *GRAPH_PARAMETERS,
        ),
        depends_on_k=True,
        paper=PresetSpec(parameters={"delta": 0.1}),
    ),
)
