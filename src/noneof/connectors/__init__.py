"""The places where inputs come from, and where labels go. contract.py says what each must do."""
