"""All that judges: the classifier, the fusion of scores, learned terms and page splitting."""
