"""A live stream of samples, cut into recordings. No I/O."""
