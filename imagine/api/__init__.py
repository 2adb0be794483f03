"""What the commands do, for Python. The public names are those that `imagine` itself exports."""
