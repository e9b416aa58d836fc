"""Adaptive Dynamic Prediction-Based Cooperative Interception Control Algorithm for Multi-Type Unmanned Surface
Vessels: the `two-stage` method, its limit-cycle baseline, and its reproduction.
"""
