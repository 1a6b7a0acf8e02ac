"""From choices and a model to a posterior."""
