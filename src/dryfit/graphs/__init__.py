"""Graphs of symbolic tensors, and their replay on the shapes that are really fed."""
