"""The two models that are trained before the policy, and then frozen."""
