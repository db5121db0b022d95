from .table import METHODS as METHODS, engine_for as engine_for, prove as prove
from .trimming import trim_quickly as trim_quickly
