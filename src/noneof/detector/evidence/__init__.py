"""What a detector is taught: its rows, their copies and splits, and the edits to them."""
