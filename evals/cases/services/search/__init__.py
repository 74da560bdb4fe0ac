"""Embeds cases and eval runs, and finds them by meaning or by words."""
