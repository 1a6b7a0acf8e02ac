"""From notebooks to the site, and what the notebooks use to speak."""
