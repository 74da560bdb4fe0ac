"""Launches of an eval run: their control, budgets and results."""
