"""Where the table lies in a page of text."""
