# The default for a table of people's ratings. docs/results.md has what each choice was made on.
format: 1
extends: extended
default_methods: [personal-gp, trees]
settings:
  encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  encoder_layer: null
