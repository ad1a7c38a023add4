"""The parts of `restore` and `from_checkpoint`: readers, name matching and kernel layouts."""
