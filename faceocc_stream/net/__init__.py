"""Addresses, keys and tokens."""
