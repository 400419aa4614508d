"""Scores, validation, and what shows them: the report, videos and the window."""
