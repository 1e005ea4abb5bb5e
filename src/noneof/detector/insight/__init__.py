"""Evaluation, explanations, drift, new classes and reports."""
