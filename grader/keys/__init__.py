"""Builds an assignment's answer key, and opens it from the cache or a kit."""
