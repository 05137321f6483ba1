"""What the JVM does: object streams, regular expressions, properties and shuffling."""
