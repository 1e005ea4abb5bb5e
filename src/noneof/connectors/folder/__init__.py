"""Folders on a disk: an inbox, and the filed folder with a subfolder for each class."""
