"""The first stage: photographs to cached feature matrices."""
