"""The text study: fine-tune an encoder to predict how a text was rated."""
