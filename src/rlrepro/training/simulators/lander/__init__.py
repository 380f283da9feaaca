"""LunarLander: a hull with two hinged legs, over a chain of straight edges.

The method is sequential impulses (Catto 2005, "Iterative Dynamics with Temporal Coherence"), with
the tolerances and the order of phases that Gymnasium's Box2D has, since the returns depend on
them. Points and vectors of the plane are complex numbers, in metres.
"""
