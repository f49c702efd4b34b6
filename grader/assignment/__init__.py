"""What an author writes, and the answer key that is built from it."""
