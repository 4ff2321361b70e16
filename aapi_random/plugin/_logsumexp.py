"""The request that a logsumexp kernel takes."""


class LogsumexpRequest:
    """Asks for logsumexp or its gradients."""
