"""Deciding one query. `table` picks a procedure, and `decider` checks what it finds."""
