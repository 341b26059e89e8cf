"""Ablations: every model on the same splits of every data set, one stored cell at a time."""
