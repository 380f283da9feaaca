"""The environment `Logos-v1`, its tracer, and the stages and report sections of its study."""
