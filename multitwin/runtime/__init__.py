"""Compilation, threads and LAPACK calls: what makes the numerical code run on every core."""
