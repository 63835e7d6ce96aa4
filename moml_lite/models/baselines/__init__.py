"""What the methods are compared with: rules that need no training, and the field's frozen models."""
