"""Living with a detector: explanations, drift, new classes and reports."""
