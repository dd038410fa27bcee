"""Gradients: of kernel calls (`pullback`), of ops (`operators`) and of programs (`backward`)."""
