"""Chips as data: the built-in descriptions, and the reader of such files."""
