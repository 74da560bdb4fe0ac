"""Keeps all callers of a model, in any thread or worker, within its limits."""
