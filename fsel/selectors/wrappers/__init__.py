"""Methods that search subsets by the score of a learner."""
