"""`amn demo` and `amn_plant`: a simulated arm behind the topics of a real one."""
