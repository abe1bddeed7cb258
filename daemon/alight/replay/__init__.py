"""What can be learnt from a flight log."""
