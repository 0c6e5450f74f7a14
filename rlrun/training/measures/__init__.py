"""What is measured and when, and how measurements become curves and scores."""
