"""WGSL templates, rendered by the wgpu backend."""
