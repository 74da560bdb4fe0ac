"""Eval sets and their test cases: editing, references, import, export and search."""
