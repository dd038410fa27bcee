"""Paddle's operators and model files.

`reader` joins the steps: `sources`, `layouts`, a program format, then `weights`.
"""
