"""Multi-Agent Reinforcement Learning-Based Cooperative Encirclement Control of Autonomous Surface Vehicles Against
Multiple Targets: the `masac` method, and its reproduction.
"""
