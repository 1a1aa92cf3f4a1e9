"""Training and validating the screening model from the public sets."""
