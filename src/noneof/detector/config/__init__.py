"""Every setting, and how a preset, a file and keywords become one configuration."""
