"""Training samples from examples: crops, augmentation and batches."""
