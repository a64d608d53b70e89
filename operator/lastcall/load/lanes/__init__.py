"""Send requests on schedule over pools of connections, and count what becomes of them."""
