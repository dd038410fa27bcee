"""Finds the first op whose result on a device leaves the reference."""
