"""The saved folder, and its migrations."""
