"""A table as rows to fit and rows to test."""
