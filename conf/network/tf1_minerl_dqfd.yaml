name: tf1_minerl_dqfd
shared: false
noisy: true
