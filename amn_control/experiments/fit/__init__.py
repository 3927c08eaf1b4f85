"""Fitting a model to a log, and predicting with it."""
