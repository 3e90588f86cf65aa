"""The Cox partial likelihood, with Breslow's rule for tied times."""

import numpy as np

from fsel.utils.array_types import Array

_MAX_LOG_RISK = 650  # exp of this, summed over samples, is finite in float64
_MAX_NEWTON_STEPS = 100


class CoxLoss:
    """The negative log partial likelihood of one output, the log relative risk, of shape (1, n_samples)."""

    n_outputs = 1

    def __init__(self, times: Array, events: Array) -> None:
        self.events = events.astype(np.float64)
        # In descending order of time, each risk set is a prefix of the samples.
        self.order = np.argsort(-times, kind="stable")
        negated_times, self.event_counts = np.unique(-times[events], return_counts=True)
        self.risk_set_ends = np.searchsorted(-times[self.order], negated_times, side="right") - 1
        self._first_risk_sets = np.searchsorted(negated_times, -times)

    def evaluate(self, outputs: Array) -> tuple[float, Array]:
        """The gradient is each sample's expected number of events minus its observed number."""
        log_totals = np.logaddexp.accumulate(outputs[0, self.order])[self.risk_set_ends]
        log_hazards = np.append(np.log(self.event_counts) - log_totals, -np.inf)
        log_cumulative_hazards = np.logaddexp.accumulate(log_hazards[::-1])[::-1]
        expected = np.exp(outputs + log_cumulative_hazards[self._first_risk_sets])
        return float(self.event_counts @ log_totals - self.events @ outputs[0]), expected - self.events

    def compute_hessian(self, outputs: Array, design: Array, output_indices: Array | None = None) -> Array:
        outputs = np.clip(outputs - (outputs.max() + outputs.min()) / 2, -_MAX_LOG_RISK, _MAX_LOG_RISK)
        weighted = design * np.sqrt(np.maximum(self.evaluate(outputs)[1] + self.events, 1e-20)).astype(
            design.dtype
        )
        risks = np.exp(outputs[0, self.order])
        means = np.cumsum(design.take(self.order, axis=1) * risks, axis=1).take(self.risk_set_ends, axis=1)
        means *= np.sqrt(self.event_counts) / np.cumsum(risks)[self.risk_set_ends]
        means = means.astype(design.dtype, copy=False)
        hessian: Array = weighted @ weighted.T - means @ means.T
        return hessian


def fit_cox(X: Array, times: Array, events: Array, ridge: float) -> Array:
    """Return the weights that minimize −log partial likelihood + ridge·‖w‖²/2, for dense X and ridge > 0."""
    if not events.any():
        return np.zeros(X.shape[1])
    if X.shape[1] > X.shape[0]:  # the solution lies in the span of the rows
        basis, coordinates = np.linalg.qr(X.T)
        return np.asarray(basis @ fit_cox(coordinates.T, times, events, ridge))
    loss, design = CoxLoss(times, events), np.ascontiguousarray((X - X.mean(axis=0)).T)
    weights = np.zeros(len(design))

    def compute_objective(trial: Array) -> float:
        return loss.evaluate(trial[None] @ design)[0] + ridge / 2 * float(trial @ trial)

    for _ in range(_MAX_NEWTON_STEPS):
        outputs, objective = weights[None] @ design, compute_objective(weights)
        gradient = design @ loss.evaluate(outputs)[1][0] + ridge * weights
        step = np.linalg.solve(loss.compute_hessian(outputs, design) + ridge * np.eye(len(design)), gradient)
        if step @ gradient < 1e-10 * max(objective, 1):
            return np.asarray(weights - step)
        while compute_objective(weights - step) > objective:
            step /= 2
        weights = weights - step
    return weights
