"""Faster forms of the methods. Each is tested to equal the plain form, and none is needed to understand it.

A shortcut is taken only for the exact class that it was written for: a subclass may have changed anything.
"""
