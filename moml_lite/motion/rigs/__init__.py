"""From any rig to the 17 joints of BODY, and back. Read the files in this order.

keypoints, joint_map: which joint is which.
anatomy, up_axis:     what the body shows of its size, its sides and the way up.
glitches:             what trackers get wrong in single frames.
placement:            from a file's axes and unit to mm with Y up.
fitting, calibration: the constants of one recording.
retargeting, live:    applying them to a whole take, and to one pose at a time. live_clock checks a stream's times.
"""
