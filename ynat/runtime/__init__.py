"""Caching, workers, progress and safe writing. Nothing here knows of the task."""
