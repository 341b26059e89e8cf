"""Kernels: the inner products of rows."""
