"""Demonstrations: the store, importers and per-item slices. No TensorFlow."""
