"""Files, documents, checkpoints and the terminal. No TensorFlow."""
