"""The portable kernels, by family. Each module lists its own in `KERNELS`."""
