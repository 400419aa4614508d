"""Hydra config groups. Installed as `forger.conf`."""
