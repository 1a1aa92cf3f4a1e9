"""The training loop, fine-tuning and augmentation."""
