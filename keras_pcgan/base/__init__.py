"""What all codecs and all measurements share: their base classes, and how they are saved."""
