"""The papers' system: it judges inputs, and learning gives a new detector."""
