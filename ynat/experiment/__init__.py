"""The task in a browser: the whole experiment, and the block that readers play in the book."""
