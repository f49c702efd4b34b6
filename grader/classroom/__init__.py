"""Many submissions: discovery, scheduling, the store and gradebooks."""
