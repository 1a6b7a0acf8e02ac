"""From files to the trial table."""
