"""Handcrafted disc and cup segmentation, and geometry from any mask."""
