"""The text study: predict how a text was rated, from pretrained encoders."""
