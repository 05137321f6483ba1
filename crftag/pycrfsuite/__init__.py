"""A stand-in for python-crfsuite: `from crftag import pycrfsuite`. docs/peers.md lists the differences."""

from crftag.pycrfsuite.items import ItemSequence
from crftag.pycrfsuite.tagger import Tagger
from crftag.pycrfsuite.trainer import BaseTrainer, CRFSuiteError, Trainer

__all__ = ["BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer"]
