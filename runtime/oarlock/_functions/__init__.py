"""Op functions, which run at once or add to a program that is being built."""
