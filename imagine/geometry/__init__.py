"""Cameras, clouds, ground and solids: arrays in, arrays out. Knows no model and no file.

World frame: x east (right), y north (forward), z up, in metres, from the ground below the camera.
Bearings run clockwise from north. Pixel coordinates start at an image's top left corner, so the
centre of the first pixel is (0.5, 0.5).
"""
