"""Keeps the right cameras and recognisers running."""
