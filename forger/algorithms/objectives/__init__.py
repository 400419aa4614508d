"""What an update minimises, a file each. They import TensorFlow only to trace a loss, so `--help` stays quick."""
