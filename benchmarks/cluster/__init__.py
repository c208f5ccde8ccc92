"""What Ray costs for each camera, and how much one supervisor can carry."""
