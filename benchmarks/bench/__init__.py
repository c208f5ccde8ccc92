"""What each command and stage costs, as ratios within one run."""
