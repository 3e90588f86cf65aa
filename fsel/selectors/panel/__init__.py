"""`panel`: a greedy search for the features that separate every pair of classes."""
