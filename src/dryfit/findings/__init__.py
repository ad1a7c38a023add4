"""What a check reports, and how a fault is traced to its causes."""
