"""The user's code and data: loading it, finding all that it rests on, and keeping copies."""
