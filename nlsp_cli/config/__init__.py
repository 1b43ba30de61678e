"""From YAML files and flags to checked parameters."""
