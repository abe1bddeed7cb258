"""The vision side and the flight side, and the processes that run them."""
