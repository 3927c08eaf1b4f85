"""Learners, automatic construction, analysis and model files."""
