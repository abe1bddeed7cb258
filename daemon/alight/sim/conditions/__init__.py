"""What a field can bring. `catalogue` names each condition, and the other modules stage them."""
