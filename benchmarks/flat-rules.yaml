# Crafter with no chain: one sub-agent plays from the first frame to the diamond, and nothing interrupts it.
version: 1
goal: diamond
commands: learned
gather:
  diamond: {}
