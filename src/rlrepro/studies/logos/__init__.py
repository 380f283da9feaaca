"""A study: can PPO choose how to trace each logo? Needs the extra `logos`."""
