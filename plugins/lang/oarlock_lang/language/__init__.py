"""The language itself: what a kernel's function works with while it is traced."""
