"""The standard suite: fixed tasks, and one score from `static-map` (0) to `oracle` (100). See docs/suite.md."""
