"""Talks to a team's server: reads its records, and uploads runs."""
