"""Dueling Q-networks, what they are built from, and the table of them."""
