"""From a picture to thrust and moment, and how targets move."""
