"""Exact numbers, formulas, result types, errors, deadlines and compiled kernels."""
