"""Sessions, and what they do for each input shape and each run."""
