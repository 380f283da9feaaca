"""Engines that collect steps and update weights, and the policies that they produce."""
