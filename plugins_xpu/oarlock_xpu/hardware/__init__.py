"""The simulated hardware. It knows no op, and of kernel specs only the elementwise functions."""
