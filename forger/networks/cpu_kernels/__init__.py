"""Networks on a CPU, where TensorFlow's kernels reach a quarter of the machine's speed and take seconds to import.

`ops.py` runs any network that is written in `networks.ops`, and `tape.py` takes its gradient.
Tests hold both to TensorFlow.
"""
