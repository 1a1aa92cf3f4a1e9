"""Labelled data sets: where they are, what their labels say, and how they are split."""
