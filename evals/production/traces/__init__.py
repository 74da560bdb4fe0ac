"""Turns what production recorded into runs. Nothing here imports Django."""
