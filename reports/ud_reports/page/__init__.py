"""What the views of the HTML report hold. `overview` puts them together."""
