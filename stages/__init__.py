"""One thin file per DVC stage: read the parameters, call down, write the outputs."""
