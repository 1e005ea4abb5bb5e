"""From evidence to a model."""
