"""The kernels that have a shape of their own here. All others are the kernel language's portable ones."""
