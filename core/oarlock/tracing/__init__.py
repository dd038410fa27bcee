"""Op functions, which run at once or build a program, and the gradients of programs and functions."""
