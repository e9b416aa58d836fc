"""Reinforcement learning: environments, rewards, the trainer and its files."""
