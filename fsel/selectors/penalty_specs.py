"""Parameters and descriptions that the ℓ2,1-penalized methods share. Imports no NumPy."""

from fsel.selectors.spec import ParameterSpec, build_iteration_parameters

UNITS = ParameterSpec(
    "units",
    str,
    "relative",
    "`relative` weights are in the data-dependent units stated here; `absolute` ones enter the objective as given.",
    ("relative", "absolute"),
)
REWEIGHTING = build_iteration_parameters(500, 2e-4, "the relative violation of the optimality conditions")
NOISE_UNITS = "in multiples of the noise threshold, at which a feature of pure noise is seldom selected"
ROW_SCORE = (
    " The score is the norm of the feature's row. Zero rows have `selected` = 0 and follow with negative scores, in "
    "the order of their gradient norms; that order and the relative units are fsel's own."
)
STEP_COST = "c·z + a·m² per iteration, for a non-zero rows and m = min(n, a); c·z above m = 1,500"


def build_sparsity_parameter(
    name: str,
    grid: tuple[float, ...] = (0.1, 0.3, 1.0, 3.0),
    units: str = NOISE_UNITS,
    value_without_k: float = 1,
) -> ParameterSpec:
    description = (
        f"Sparsity penalty, {units}. By default it is lowered until k rows are non-zero, or is "
        f"{value_without_k:g} without k."
    )
    return ParameterSpec(name, float, None, description, exclusive_minimum=0, grid=grid)
