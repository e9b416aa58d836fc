"""Which boat goes for which target."""
