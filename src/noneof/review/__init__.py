"""The inputs that need a person, and where the answers go."""
