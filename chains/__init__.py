"""Ready-made chains, and each world's rules. Installed as `forger.chain_files`."""
