"""What each boat knows: the picture that controllers act on."""
