"""People's verdicts, the judge's audit, and the pairwise judge."""
