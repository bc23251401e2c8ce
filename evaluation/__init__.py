"""Scores, the picture control and the report."""
