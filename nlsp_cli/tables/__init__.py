"""From files and bundled sets to columns, calendars and splits."""
