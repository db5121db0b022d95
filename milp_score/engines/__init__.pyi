from .proving import prove as prove, trim_quickly as trim_quickly
from .table import METHODS as METHODS, engine_for as engine_for
