"""From the views' features to classes, scores and p-values."""
