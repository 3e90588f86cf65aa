"""Supervised and semi-supervised methods that learn a row-sparse matrix under an ℓ2,1 penalty."""
