name: crafter
