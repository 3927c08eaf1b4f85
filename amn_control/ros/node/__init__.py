"""`amn_controller`: its lifecycle, parameters, services and model file."""
