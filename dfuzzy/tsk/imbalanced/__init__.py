"""ID-TSK-FC: a linear stage, and layers of linguistic rules that correct it."""
