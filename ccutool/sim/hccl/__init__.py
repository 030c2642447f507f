"""The message queue: clients, servers and collectives."""
