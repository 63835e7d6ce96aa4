"""MoML and Fast-MoML, learning from the whole stream so far, and not from one window."""
