"""From the refits to held-out predictions, their scores, and the study's tables."""
