"""All that knows English: words, dates, numbers, assent, secrets and embeddings."""
