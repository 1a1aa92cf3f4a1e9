"""Whose eye a photograph shows, and when: from tables, DICOM tags and names."""
