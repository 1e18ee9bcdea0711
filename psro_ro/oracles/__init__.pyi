from .base import Oracle as Oracle
