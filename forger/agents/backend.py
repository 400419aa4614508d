"""TensorFlow and Keras, imported without their start-up chatter. Every other module takes them from here."""

import contextlib
import ctypes
import os
import platform
import sys
import tempfile
from collections.abc import Iterator

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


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

# Whatever ~/.keras/keras.json says.
keras.config.set_image_data_format("channels_last")
keras.config.set_floatx("float32")


def keep_freed_memory() -> None:
    """An update frees and allocates the same megabytes each time. glibc would return them, and fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, 512 * 2**20)


__all__ = ["keep_freed_memory", "keras", "tf"]
