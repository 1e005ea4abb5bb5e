"""Large jobs: results that survive a kill, and Ray."""
