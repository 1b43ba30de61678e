"""The command line: flags from parameter models, and terminal output."""
