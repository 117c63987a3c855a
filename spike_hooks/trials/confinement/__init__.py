"""What keeps code that nobody has vouched for from doing harm."""
