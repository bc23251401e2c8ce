"""What `sidelight predict` writes, and how a stopped run carries on."""
