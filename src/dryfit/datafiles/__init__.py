"""Safe readers for the headers of data files and checkpoints."""
