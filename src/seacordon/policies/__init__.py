"""Networks as guidance: what they see, what their actions mean, and their weights on disk."""
