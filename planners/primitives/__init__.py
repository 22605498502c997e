"""What a policy on the `scene` observation sees: a few motion primitives, each with the harm forecast along it."""
