"""Basis functions: an input goes in, the active indices and their values come out."""
