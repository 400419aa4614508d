"""TensorFlow and Keras, imported without their start-up chatter. Every other module takes them from here."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator


@contextlib.contextmanager
def _native_log_held_back() -> Iterator[None]:
    """TensorFlow's C++ side writes to stderr before it reads its log level. Show that only on a failure."""
    sys.stderr.flush()
    terminal = os.dup(2)
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        except BaseException:
            log.seek(0)
            os.write(terminal, log.read())
            raise
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ["KERAS_BACKEND"] = "tensorflow"

with _native_log_held_back():
    import keras
    import tensorflow as tf

    # The first look at the devices and the first XLA compilation announce themselves too.
    tf.function(tf.square, jit_compile=True, autograph=False)(tf.ones(()))

__all__ = ["keras", "tf"]
