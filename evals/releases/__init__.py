"""The promotion rule, schedules and notifications."""
