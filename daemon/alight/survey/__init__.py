"""Maps the places that a flight's pictures show."""
