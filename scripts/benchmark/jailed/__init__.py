"""What runs inside the jail, on the release under test."""
