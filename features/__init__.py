"""The extractors, their cache, the HDF5 store and the FAISS bank."""
