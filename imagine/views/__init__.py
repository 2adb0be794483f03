"""From a scene to the pictures and notes that a VLM is shown."""
