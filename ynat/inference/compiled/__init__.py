"""The likelihood of a model that learns, compiled from the model's own NumPy functions."""
