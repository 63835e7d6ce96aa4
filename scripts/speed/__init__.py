"""The speed benchmark: `make speed`, or `python -m scripts.speed`. docs/speed.md has the method and the tables."""
