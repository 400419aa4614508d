# What world=gymnasium chose in other sections, for runs that began with version 1 of the defaults.
{online: ppo}
