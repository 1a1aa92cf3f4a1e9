"""Screening photographs that have no labels."""
