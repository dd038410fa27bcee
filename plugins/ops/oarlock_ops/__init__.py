"""The built-in kernel specs, with their reference kernels, decompositions and gradients, and the passes over them."""
