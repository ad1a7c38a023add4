"""dryfit finds tensor shapes that will not fit, without running the program."""
