"""Eval runs: the reusable configurations."""
