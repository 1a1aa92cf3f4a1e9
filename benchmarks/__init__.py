"""Measurements of speed, memory and stability. None of them is a test."""
