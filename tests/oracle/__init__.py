"""Asking the real frameworks what a piece of code does."""
