"""Talks to a team's server: reads its records, and uploads runs."""

URL_VARIABLE = "EVALPLATFORM_URL"
