"""Memory: the method, its keys, its solve, and the form of that solve which a live stream uses."""
