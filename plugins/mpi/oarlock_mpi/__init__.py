"""Collectives, data parallelism and a parameter server for Oarlock, on MPI."""
