"""Between the characters that a user wrote and those that a model reads."""
