"""Fits the parameters that ship in the package. Needs the `fit` extra."""
