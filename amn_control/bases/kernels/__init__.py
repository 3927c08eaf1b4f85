"""The compiled side of the bases: one file for each kind of term."""
