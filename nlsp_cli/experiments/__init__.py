"""One module for each experiment: `QUESTION`, `Params` and `run(params) -> Result`."""
