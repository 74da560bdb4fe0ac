"""Pages that bring the features together."""
