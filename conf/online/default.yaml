# Tuned for a quarter of an hour on a CPU. The values are the defaults in forger/settings.py.
loss: advantage
