"""Fine-tuning, and the choice of checkpoint."""
