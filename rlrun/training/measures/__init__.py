"""What is measured of a run. Every metric adds to `Readings`, and `Scoring` makes its curve and scores of those."""
