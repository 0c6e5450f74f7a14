"""Running one job: prediction and control, and what is measured of them."""
