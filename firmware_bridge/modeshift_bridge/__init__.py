"""Bytes to readings: text and frame codecs, the serial port and a simulated sensor."""

MODES = 8
"""Bending modes in use, in each plane."""
