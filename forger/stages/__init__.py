"""The commands' work, one module each."""
