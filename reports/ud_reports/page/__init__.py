"""What the views of the HTML report hold. `report` puts them together."""
