"""Each command's keys, and how a job's settings are worked out from them."""
