"""The per-user study: predict each user's own ratings, for users who were never trained on."""
