"""What pages, the API and commands work out when they are asked, from a stored snapshot."""
