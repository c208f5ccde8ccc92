"""How many people are named, and how many strangers."""
