"""The configuration, and the options that it holds."""
