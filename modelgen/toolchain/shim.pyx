# cython: language_level=3, binding=False, auto_pickle=False, autotestdict=False
# cython: emit_code_comments=False
"""Hands Python the table of a model's kernels. The same text serves every model."""

cdef extern from *:
    """
    const void *mg_entry(void);
    """
    const void *mg_entry()

cdef extern from "Python.h":
    object PyCapsule_New(void *pointer, const char *name, void *destructor)

entry = PyCapsule_New(<void *>mg_entry(), "modelgen.entry", NULL)
