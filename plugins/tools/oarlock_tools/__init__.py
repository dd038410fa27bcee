"""Tools for people who bring up devices and write ops."""
