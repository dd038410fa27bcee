"""Oarlock's tuned CPU device: the kernel language compiled by LLVM, a thread pool, and products on register tiles."""
