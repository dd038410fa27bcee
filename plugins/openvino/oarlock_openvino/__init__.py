"""Hands subgraphs of Oarlock programs to OpenVINO."""
