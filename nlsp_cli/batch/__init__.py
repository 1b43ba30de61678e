"""Many runs from one file: planned, spread over workers, and resumable."""
