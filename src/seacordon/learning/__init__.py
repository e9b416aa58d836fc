"""The learning environment, rewards, losses and the trainer."""
