"""The objects that an audit can see, and how they point at each other."""
