"""The detector's versions, and how each comes from the answers."""
