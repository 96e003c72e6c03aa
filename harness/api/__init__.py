"""A typed function for each command. Its arguments are the command's options."""
