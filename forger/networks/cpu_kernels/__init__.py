"""The paper's networks on a CPU, where TensorFlow's kernels reach a quarter of the machine's speed.

This computes what `paper.PaperNetwork` and the learner's `GraphStep` do, noise included, and is tested against them.
"""
