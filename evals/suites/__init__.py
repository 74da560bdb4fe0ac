"""A suite file becomes records and a launch."""
