"""Strategies: which planes exist, and how their affinities become a class."""
