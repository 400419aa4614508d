# What world=minerl chose in other sections, for runs that began with version 1 of the defaults.
{network: minerl_dqfd, learner: paper, online: paper}
