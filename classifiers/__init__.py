"""Vectors to decisions: balancing, eight classifiers, two ensembles, calibration and metrics."""
