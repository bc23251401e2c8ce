"""Object detectors, one module per backend of the regions stage."""
