"""What cells mean: numbers, dates, and codes for missing values."""
