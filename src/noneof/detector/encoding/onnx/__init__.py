"""Exporting a model to ONNX, quantising it, and running it without PyTorch."""
