"""Models behind one interface: each is fitted to a `Sample` and predicts from inputs."""
