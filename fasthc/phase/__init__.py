"""Maps of the error of detection and of classification over sparsity and strength."""
