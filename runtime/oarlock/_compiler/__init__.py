"""What is done once for all input shapes: from a checked program to a schedule of kernel calls."""
