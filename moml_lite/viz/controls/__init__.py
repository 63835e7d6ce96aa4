"""Controls that need a running notebook: sliders that recompute, and an upload button."""
