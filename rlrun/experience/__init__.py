"""What prediction and control share on the way to a learner: steps, their window, and transitions."""
