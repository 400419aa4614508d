"""A file for each command: it resolves settings, calls the packages below, and prints."""
