"""Worker processes under supervision, on this machine or a cluster, and their devices."""
