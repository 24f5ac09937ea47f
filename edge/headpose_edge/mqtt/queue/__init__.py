"""The durable queue. docs/delivery.md draws an event's way through it."""
