"""Demonstrations: the store, importers and per-item segments. No TensorFlow."""
