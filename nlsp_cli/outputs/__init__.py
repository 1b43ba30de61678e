"""From a `Result` to figures, CSV, run folders and the report."""
