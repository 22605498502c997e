"""The road missions: settings, scenarios, the step kernel, and the environments around it."""
