"""Fixes: edits proposed from templates along a fault's origins, and kept if re-analysis agrees."""
