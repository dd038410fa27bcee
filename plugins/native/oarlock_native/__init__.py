"""Loads operator libraries written in C into Oarlock."""
