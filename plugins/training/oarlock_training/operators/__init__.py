"""The ops that only training programs use, written from kernels that every device has."""
