"""Speed, memory and accuracy beside the peers. Run them with `make bench`."""
