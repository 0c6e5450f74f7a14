"""Features of states: tables for a finite task, and tiles or plain observations for a simulator.

`sets` finds the table that a key chooses. The other modules hold features in the forms that compiled code reads.
"""
