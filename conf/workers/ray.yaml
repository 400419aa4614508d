# Actors of a running Ray cluster.
name: ray
