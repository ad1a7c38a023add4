"""Checking a whole project: its settings, its baseline, files in parallel, and applying fixes."""
