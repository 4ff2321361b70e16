"""Draws that pick or reorder items, and bytes."""
