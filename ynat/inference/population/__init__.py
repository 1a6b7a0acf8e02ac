"""A hierarchical regression on the parameters of any model."""
