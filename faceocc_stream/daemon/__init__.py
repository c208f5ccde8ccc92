"""Joins the service and the console into `faceocc run`."""
