name: minerl_dqfd
shared: false
noisy: true
