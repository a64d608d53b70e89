"""Write changes to objects back into the files that own their fields."""
