"""Learning by gradient: fine-tuning, and attention head gates."""
