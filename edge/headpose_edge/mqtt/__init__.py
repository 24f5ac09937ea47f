"""Getting messages to subscribers: payloads, brokers and the queue of durable events."""
