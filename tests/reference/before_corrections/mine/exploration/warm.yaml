_target_: warm.py:warm
