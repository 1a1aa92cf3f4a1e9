"""What is kept under the artifacts folder: caches, manifests and runs."""
