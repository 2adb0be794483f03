"""Planning, running, storing and scoring a run."""
