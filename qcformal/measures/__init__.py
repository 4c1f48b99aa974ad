"""Risks, dimensions, and comparisons of two models over a table."""
