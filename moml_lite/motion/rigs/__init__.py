"""From any rig to the 17 joints, and back."""
