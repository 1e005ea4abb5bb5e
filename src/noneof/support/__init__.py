"""Small tools that know nothing of detectors."""
