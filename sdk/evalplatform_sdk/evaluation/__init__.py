"""`evaluate` and `check`: run and score cases in this process, with no server or database."""
