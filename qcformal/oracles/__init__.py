"""Counted oracles: what a learner may ask about a target."""
