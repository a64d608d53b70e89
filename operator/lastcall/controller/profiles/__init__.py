"""Write each profile's status."""
