"""The method: imitation in `pretrain`, then `forge` with `forgetting`, each by the `objectives` that it is set to."""
