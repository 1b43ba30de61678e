"""Bundled data sets. README.md gives their sources and terms."""
