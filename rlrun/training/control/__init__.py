"""Control: the closed loop, in which what an agent has learned decides what it sees next."""
