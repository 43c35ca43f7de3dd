"""What runs inside an installation, with Django set up. See `Site.call`."""
