"""The process that sends the load, and how it is started and spoken to."""
