"""Reading the user's files into syntax trees."""
