"""Prioritised replay of demonstrations and of the agent's own play. No TensorFlow."""
