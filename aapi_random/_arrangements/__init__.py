"""Draws that pick or reorder items."""
