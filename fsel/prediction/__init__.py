"""Models that predict a target from a feature subset, their metrics, and the folds that validate them."""
