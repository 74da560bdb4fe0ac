"""Traces and transcripts that are sent from production."""
