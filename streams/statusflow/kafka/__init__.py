"""The Kafka edge that every command shares: connecting, topics, reading, sending, and a local broker."""
