"""Chains and rules: reading, checking, extracting and repairing them. No TensorFlow."""
