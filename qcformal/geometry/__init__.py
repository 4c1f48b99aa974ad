"""Balls, domains and distributions."""
