# Tuned for a few minutes on a CPU. The values are the defaults in forger/settings.py.
margin_loss: soft
