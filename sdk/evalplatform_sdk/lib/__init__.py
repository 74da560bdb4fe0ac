"""Errors, limits, plain values and the one HTTP client, which the rest of the core uses."""
