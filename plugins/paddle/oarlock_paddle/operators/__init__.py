"""Paddle's operators by family, each with the signature that turns it into kernel calls."""
