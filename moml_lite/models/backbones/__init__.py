"""The published networks that MoML adapts, one a file. `models/backbone.py` is what they have in common."""
