"""Running a model on PyTorch, under attention head gates or dropout."""
