"""The GPU backend: a graph becomes loops, the loops become WGSL, and many steps go into one submit."""
