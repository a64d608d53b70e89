"""From events to the record, which is all that a verdict is made from."""
