"""A table into inputs, targets, groups and calendars; the bundled and generated sets."""
