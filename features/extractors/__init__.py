"""The feature extractors, and how a photograph is prepared for them."""
