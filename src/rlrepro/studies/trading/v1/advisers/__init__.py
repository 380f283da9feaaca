"""The models that are trained before the policy, anew for each fold and seed."""
