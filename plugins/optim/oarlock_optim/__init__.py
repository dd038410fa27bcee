"""Paddle's standalone optimizer library, with a Python API and a C ABI."""
