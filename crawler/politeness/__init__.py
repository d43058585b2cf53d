"""Budgets and opt-outs, which admit every request."""
