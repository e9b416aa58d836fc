"""A user's own controller, target behaviour, assignment rule or reward, as a part of the loop."""
