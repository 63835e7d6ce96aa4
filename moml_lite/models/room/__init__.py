"""Prediction in the room: the pelvis's path and the turn as well as the pose, from a tracker that jitters."""
