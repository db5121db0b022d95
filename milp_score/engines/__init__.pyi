from .table import check_engine as check_engine, prove as prove
