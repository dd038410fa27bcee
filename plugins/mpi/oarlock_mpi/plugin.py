"""The entry point."""

OARLOCK_API = 1
