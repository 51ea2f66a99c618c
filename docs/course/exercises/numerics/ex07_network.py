"""Gradients in a dict."""

from grader import class_


@class_(use=lambda Network, W, v, X, y: Network(W, v).loss(X, y), parts="loss, gradients")
class Network:
    r"""A network that predicts $\tanh(x^\top W)\,v$."""

    def __init__(self, W, v):
        self.W, self.v = W, v

    def loss(self, X, y):
        """Return `(loss, gradients)`: half the sum of squared errors, and its gradients in a dict
        with the keys "W" and "v"."""
