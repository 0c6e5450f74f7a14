"""Agents that act on what they learn: one compiled loop for action values and for actors."""
