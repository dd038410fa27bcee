"""The command line: options, and results as text."""
