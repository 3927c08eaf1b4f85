"""`amn_guard`, and the controller's side of their agreement."""
