"""From a photo or a tile to depth and labels."""
