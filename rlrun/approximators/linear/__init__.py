"""Linear values: over a dense table, or over sparse features."""
