"""A folder that runs a detector over time: it files, asks, learns, and keeps the cap."""
