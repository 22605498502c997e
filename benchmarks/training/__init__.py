"""Training of the shipped networks. These modules need the extra `learn`."""
