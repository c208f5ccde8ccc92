"""Real servers, media and machines, shared by the tests and the benchmarks."""
