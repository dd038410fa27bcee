"""What each device supports: deriving it, remembering it, and showing it."""
