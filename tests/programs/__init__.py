"""Small programs with their expected findings inline."""
