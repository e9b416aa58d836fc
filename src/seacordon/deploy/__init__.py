"""Taking a controller aboard a real boat."""
