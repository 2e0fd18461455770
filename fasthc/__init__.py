"""Fast Higher Criticism: detect, select and classify with rare and weak signals."""
