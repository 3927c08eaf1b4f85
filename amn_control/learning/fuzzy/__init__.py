"""Reading a network as fuzzy rules, and writing rules into one."""
