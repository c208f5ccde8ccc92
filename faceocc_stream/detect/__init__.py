"""Finds faces: the detectors, the locator, and where to search."""
