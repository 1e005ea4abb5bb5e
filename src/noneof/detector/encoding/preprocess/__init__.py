"""Texts, pages, pictures and sound to the windows that a model reads."""
