"""A study: can PPO choose VTracer's settings for each logo? Needs the extra `logos`."""
