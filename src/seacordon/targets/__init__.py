"""How targets move. Unlike boats, they see the truth."""
