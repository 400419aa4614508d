"""Settings by section, and how they are composed. Only this package knows Hydra."""
