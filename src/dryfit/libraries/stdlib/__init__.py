"""The standard library, and small helpers such as absl, six and tqdm."""
