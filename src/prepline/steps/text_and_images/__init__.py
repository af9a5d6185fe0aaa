"""Steps for free text, images and learned embeddings."""
