"""The parts of Lin and Tang's method that only single photos use."""
