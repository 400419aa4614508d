"""Sub-agents, how they learn, and the meta-controller that sequences them."""
