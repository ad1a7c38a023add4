"""Valid and invalid calls, on which dryfit must agree with the real frameworks."""
