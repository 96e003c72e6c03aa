"""Universal Dependencies data: the catalogue, downloads, CoNLL-U and raw text."""
