"""Turns ops into a graph of kernel calls, and computes whatever needs no run."""
