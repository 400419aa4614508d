"""TensorFlow and Keras. Every other module takes them from here."""

import os

from forger.errors import ForgerError
from forger.io.process import native_log_held_back, never_collected

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ["KERAS_BACKEND"] = "tensorflow"

with never_collected(), native_log_held_back():  # TensorFlow's C++ side writes before it reads its log level
    try:
        import keras
        import tensorflow as tf
    except ModuleNotFoundError as error:
        raise ForgerError(
            f"{error}. Training needs it, and so do some networks. Run: pip install tensorflow"
        ) from error

    # The first look at the devices and the first XLA compilation announce themselves too.
    tf.function(tf.square, jit_compile=True, autograph=False)(tf.ones(()))

# Whatever ~/.keras/keras.json says.
keras.config.set_image_data_format("channels_last")
keras.config.set_floatx("float32")

__all__ = ["keras", "tf"]
