"""The broker: topics and their payloads, publishing and watching."""
