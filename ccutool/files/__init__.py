"""Getting bytes and text in and out: streams, encodings, archives, safe writes."""
