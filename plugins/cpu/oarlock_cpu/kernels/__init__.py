"""The tuned kernels, by family. All others are the kernel language's portable ones."""
