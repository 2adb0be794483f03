"""Finding what a benchmark drew on its images: arrows, boxes and the panels of a composite."""
