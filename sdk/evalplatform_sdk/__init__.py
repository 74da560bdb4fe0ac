"""Runs an agent on a case, scores it and sums up many, with no server and no Django."""
