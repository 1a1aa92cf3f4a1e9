"""One HTML file, and figures fit for a paper, from a run of `classify`."""
