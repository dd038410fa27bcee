"""The kernels, written against the instruction set alone. They size their tiles by the scratchpad."""
