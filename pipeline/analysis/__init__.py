"""Looking into a data set and its results: the audit, Grad-CAM and the report."""
