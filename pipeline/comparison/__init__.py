"""The second stage: classifiers fitted on cached matrices, scored and saved."""
