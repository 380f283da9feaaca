"""What `rlrepro export` puts into an archive, for an author and for a reviewer."""
