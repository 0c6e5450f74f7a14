"""From a Job to its Problem. `build` puts one together, `digests` says what from, and `factory` is the way in."""
