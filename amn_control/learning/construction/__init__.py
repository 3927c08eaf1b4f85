"""Choosing a network's structure from data."""
