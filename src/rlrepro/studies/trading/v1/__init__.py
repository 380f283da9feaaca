"""What experiment files name: the environment and scripted arms, the scores and the sections."""
