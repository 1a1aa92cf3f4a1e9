"""The screening model: its bundles, segmentation, quality checks and risk score."""
