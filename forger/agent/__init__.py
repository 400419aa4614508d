"""A trained agent: its weights, its sub-agents and the meta-controller over them."""
