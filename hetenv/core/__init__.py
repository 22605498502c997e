"""What all environments share: the thin Python around a task's compiled step."""
