"""From paths to objects, each with the file and line where it is written."""
