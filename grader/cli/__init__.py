"""The commands: thin, and importing what they need only when they run."""
