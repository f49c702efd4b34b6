"""The process that runs student code: start it, confine it, call it, kill it."""
