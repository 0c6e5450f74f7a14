"""Explorations turn values, or a policy, into action probabilities, on a schedule."""
