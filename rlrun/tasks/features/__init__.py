"""Features of states. Sparse ones all say how many are active in a state, and give the column and entry of each."""
