"""Procedures for neural networks."""
