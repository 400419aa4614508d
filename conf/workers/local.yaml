# Processes on this machine.
count: null
