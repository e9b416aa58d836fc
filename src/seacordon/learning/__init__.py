"""The learning environment, rewards, losses and the trainer; and the fitting of a hull to a log."""
