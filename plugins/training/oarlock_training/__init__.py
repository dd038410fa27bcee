"""Optimizer ops, schedules, clipping and checkpoints."""
