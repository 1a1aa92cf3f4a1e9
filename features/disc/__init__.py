"""The learned disc finder, the disc and cup segmenter, and how they are trained."""
