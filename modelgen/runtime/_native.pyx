# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The C engine's calls, with NumPy arrays for pointers. Statuses are returned, not raised."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.math cimport NAN, fmax, isfinite, isnan
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from modelgen.runtime.engine cimport *

import numpy as np

from modelgen.runtime.backend import NATIVE_METHODS

from modelgen.errors import OutOfMemoryError
from modelgen.result.forces import FEW_ZEROS, mostly_zeros

cnp.import_array()

ABI = MG_ABI
# Where in a step `follow` takes the states: Chebyshev's extrema on [0, 1].
FIT_NODES = (1 - np.cos(np.pi * np.arange(MG_FIT_ORDER + 1) / MG_FIT_ORDER)) / 2
cdef const double *NODES = data(FIT_NODES, MG_FIT_ORDER + 1)


class OutsideDomain(Exception):
    """A stepper tried a time where the model has no value, which SciPy would not notice."""


cdef double *data(cnp.ndarray array, Py_ssize_t doubles) except? NULL:
    """The one place where an array's size is checked before C reads or writes it.

    Cython's typed memoryviews would do as well, but double the time that this module takes to build.
    """
    if array is None:
        return NULL
    if not cnp.PyArray_IS_C_CONTIGUOUS(array) or cnp.PyArray_NBYTES(array) != 8 * doubles:
        raise ValueError(f"expected {doubles} contiguous doubles")
    return <double *>cnp.PyArray_DATA(array)


cdef void free_rows(object capsule) noexcept:
    free(PyCapsule_GetPointer(capsule, NULL))


def abi_of(entry):
    return (<const mg_model *>PyCapsule_GetPointer(entry, "modelgen.entry")).abi


# NumPy takes microseconds for each of these, however short the array.

def times_between(given, double t0, double t1):
    """A copy of a list or a vector of times, if they go from t0 towards t1 and never pass it.

    Otherwise None, as also for anything but Python's numbers and NumPy's doubles.
    """
    cdef cnp.ndarray times
    cdef cnp.npy_intp i, count
    cdef double *t
    cdef double direction = 1 if t1 >= t0 else -1
    if type(given) is list and all(type(time) in (float, int) for time in given):
        count = len(given)
        times = cnp.PyArray_EMPTY(1, &count, cnp.NPY_DOUBLE, 0)
        t = data(times, count)
        for i in range(count):
            t[i] = given[i]
    elif cnp.PyArray_CheckExact(given) and is_vector(given, cnp.PyArray_SIZE(given)):
        times, count = cnp.PyArray_Copy(given), len(given)
        t = data(times, count)
    else:
        return None
    for i in range(count):
        if not (isfinite(t[i]) and direction * t0 <= direction * t[i] <= direction * t1):
            return None
        t0 = t[i]
    return times


def first_nan(cnp.ndarray table, Py_ssize_t columns):
    """The row and column of the first NaN in a table's first columns, or None."""
    cdef const double *values = data(table, cnp.PyArray_SIZE(table))
    cdef Py_ssize_t row, column, width = table.shape[1]
    for row in range(table.shape[0]):
        for column in range(min(columns, width)):
            if isnan(values[row * width + column]):
                return row, column


cdef class Library:
    """A loaded model, its tables, and the engine that runs it."""

    cdef const mg_model *model
    cdef const mg_engine *engine
    cdef cnp.ndarray tables
    cdef int width, type_number
    cdef readonly object dtype
    cdef readonly int outputs, operations, guards

    def __init__(self, entry, bytes tables):
        self.model = <const mg_model *>PyCapsule_GetPointer(entry, "modelgen.entry")
        self.engine = <const mg_engine *>self.model.engine if self.model.engine else &mg_engine_table
        self.tables = np.frombuffer(tables, dtype=np.float64).copy()
        self.width = self.engine.doubles_per_real
        self.dtype = np.dtype(np.float64 if self.width == 1 else np.complex128)
        self.type_number = self.dtype.num
        self.outputs, self.guards = self.model.outputs, self.model.guards
        self.operations = max(self.model.free_size.operations, self.model.held_size.operations)

    cdef cnp.ndarray empty(self, cnp.npy_intp count):
        return cnp.PyArray_EMPTY(1, &count, self.type_number, 0)

    def sample_arrays(self, *shape):
        """Arrays of that shape, with one more axis, for the states, rates, outputs and forces."""
        cdef cnp.npy_intp[3] sizes
        cdef int axes = len(shape)
        if axes > 2:
            raise ValueError("expected at most two axes")
        for axis in range(axes):
            sizes[axis] = shape[axis]
        arrays = []
        for width in (self.model.states, self.model.states, self.model.outputs):
            sizes[axes] = width
            arrays.append(cnp.PyArray_EMPTY(axes + 1, sizes, self.type_number, 0))
        # Forces are written only while rows are active, and untouched zeros take no memory.
        sizes[axes] = self.model.public_rows
        return *arrays, cnp.PyArray_ZEROS(axes + 1, sizes, self.type_number, 0)

    cdef cnp.ndarray copy(self, const double *values, cnp.npy_intp count):
        cdef cnp.ndarray array = self.empty(count)
        memcpy(cnp.PyArray_DATA(array), values, 8 * self.width * count)
        return array


cdef class Options:
    cdef mg_options c
    cdef cnp.ndarray atol, guess, inputs

    def __init__(
        self, request, *, keep_events=True, stop=(0, 0), time_tangent=0, opens_idle=False, is_piece=False
    ):
        if request.atol is not None:
            self.atol = cnp.PyArray_FROM_OTF(request.atol, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)
            self.c.atol = <double *>cnp.PyArray_DATA(self.atol)
        if request.guess is not None:
            self.guess = cnp.PyArray_FROM_OTF(request.guess, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)
            self.c.guess = <double *>cnp.PyArray_DATA(self.guess)
        if request.inputs is not None:
            self.inputs = request.inputs.rows
            self.c.inputs, self.c.input_count = <double *>cnp.PyArray_DATA(self.inputs), len(self.inputs)
        self.c.rtol, self.c.max_step = request.rtol, request.max_step
        self.c.max_events = request.max_events
        self.c.direction = 1 if request.t1 >= request.t0 else -1
        self.c.until_rest, self.c.keep_steps = request.until_rest, request.dense_output
        self.c.step = request.step
        self.c.follows = request.method not in NATIVE_METHODS
        self.c.method = MG_TAYLOR if self.c.follows else NATIVE_METHODS.index(request.method)
        # A multistep method restarts at order 1, and would drift again at once.
        self.c.steady_steps = 50 if request.method in ("BDF", "LSODA") else 0
        self.c.keep_events, self.c.time_tangent = keep_events, time_tangent
        self.c.opens_idle, self.c.is_piece = opens_idle, is_piece
        self.c.stop_source, self.c.stop_count = stop


cdef class Run:
    """One workspace. It serves one thread at a time."""

    cdef Library library
    cdef const mg_engine *engine
    cdef mg_run *run
    cdef mg_report *report
    cdef Py_ssize_t n, n_params  # in doubles
    cdef object sample_arrays, row_accelerations

    def __cinit__(self, Library library, *more):
        self.library, self.engine = library, library.engine
        self.n, self.n_params = library.model.states * library.width, library.model.params * library.width
        self.run = self.engine.create(library.model, <double *>cnp.PyArray_DATA(library.tables))
        if self.run == NULL:
            raise OutOfMemoryError("Memory ran out for a run's workspace. Use fewer workers, or a smaller model.")
        self.report = self.engine.report_of(self.run)

    def __dealloc__(self):
        if self.run != NULL:
            self.engine.destroy(self.run)

    def start(self, double t, initial, p, Options options):
        data(options.atol, self.library.model.states)
        return self.engine.start(self.run, t, data(initial, self.n), data(p, self.n_params), &options.c)

    cdef sample_into(self, cnp.ndarray t, y, rates, outputs, forces):
        """Each array has a row for each time, and one to spare."""
        cdef Py_ssize_t rows = len(t), width = self.library.width
        cdef const mg_model *model = self.library.model
        self.sample_arrays = t, y, rates, outputs, forces
        self.report.samples = mg_samples(
            rows - 1, 0, 1, data(t, rows), data(y, rows * self.n), data(rates, rows * self.n),
            data(outputs, rows * width * model.outputs), data(forces, rows * width * model.public_rows), 0,
        )

    def sample_at(self, times):
        """Has the run sampled at those times, for `taken_samples`."""
        cdef cnp.npy_intp count = len(times), rows = count + 1
        cdef cnp.ndarray t = cnp.PyArray_EMPTY(1, &rows, cnp.NPY_DOUBLE, 0)
        times = cnp.PyArray_FROM_OTF(times, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)
        memcpy(cnp.PyArray_DATA(t), data(times, count), 8 * count)
        y, rates, outputs, forces = self.library.sample_arrays(rows)
        if self.library.width > 1 or cnp.PyArray_SIZE(forces) <= FEW_ZEROS:
            return self.sample_into(t, y, rates, outputs, forces)
        # Few of a pile's contacts ever touch, so each gets its own pages.
        forces = mostly_zeros((forces.shape[1], rows))
        self.sample_into(t, y, rates, outputs, forces)
        self.sample_arrays, self.report.samples.force_stride = (t, y, rates, outputs, forces.T), rows

    def taken_samples(self):
        """The times, states, rates, outputs and forces so far."""
        taken = slice(self.report.samples.count)
        return [array[taken] for array in <tuple>self.sample_arrays]

    def take_last_sample(self):
        self.engine.take_last_sample(self.run)

    def sample_now(self, y, rates, outputs, forces):
        """Fills the first of two rows."""
        self.sample_into(np.empty(2), y, rates, outputs, forces)
        self.engine.take_last_sample(self.run)
        self.report.samples = mg_samples(0, 0, 0, NULL, NULL, NULL, NULL, NULL, 0)

    def advance(self, double to, long budget):
        cdef mg_status status
        with nogil:
            status = self.engine.advance(self.run, to, budget)
        return status

    def set(self, y, p):
        return self.engine.set(self.run, data(y, self.n), data(p, self.n_params))

    def settle(self, double end):
        return self.engine.settle(self.run, end)

    def follow(self, double to, states):
        return self.engine.follow(self.run, to, data(states, (MG_FIT_ORDER + 1) * self.n))

    def follow_chord(self, double to, y):
        """Follows a step of which only the end matters, as a straight line."""
        cdef const double *end = data(y, self.n)
        cdef cnp.ndarray states = self.library.empty((MG_FIT_ORDER + 1) * self.n)
        cdef double *state = <double *>cnp.PyArray_DATA(states)
        cdef Py_ssize_t i, j
        for j in range(MG_FIT_ORDER + 1):
            for i in range(self.n):
                state[j * self.n + i] = end[i] - (1 - NODES[j]) * (end[i] - self.report.y[i])
        return self.engine.follow(self.run, to, state)

    def rates(self, double t, y):
        """Of the run in progress, for another integrator."""
        cdef cnp.ndarray out = self.library.empty(self.n)
        y = cnp.PyArray_FROM_OTF(y, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)
        if self.engine.evaluate(self.run, MG_RATES, t, data(y, self.n), NULL, <double *>cnp.PyArray_DATA(out)):
            raise OutsideDomain(t)
        return out

    def evaluate(self, int quantity, double t, y, p, Py_ssize_t count):
        """The status, and `count` values. A `p` of None means the run in progress."""
        cdef cnp.ndarray out = self.library.empty(count)
        return self.engine.evaluate(
            self.run, <mg_quantity>quantity, t, data(y, self.n), data(p, self.n_params),
            <double *>cnp.PyArray_DATA(out),
        ), out

    def drive_rows(self, accelerations):
        """Has `evaluate` give each held row this acceleration, or with None none."""
        self.row_accelerations = accelerations
        self.report.row_accelerations = data(accelerations, self.library.model.public_rows * self.library.width)

    def evaluate_impact(self, double t, y, p, contacts):
        cdef cnp.ndarray out = np.empty_like(y), listed = np.array(contacts, dtype=np.intc)
        return self.engine.evaluate_impact(
            self.run, t, data(y, self.n), data(p, self.n_params), <int *>cnp.PyArray_DATA(listed),
            len(listed), data(out, self.n),
        ), out

    def take_log(self, bint steps):
        """The log of events or of steps."""
        return self.take_rows(&self.report.step_log if steps else &self.report.event_log)

    cdef cnp.ndarray take_rows(self, mg_log *log):
        """The array takes over the memory, so nothing is copied."""
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = log.count, log.width
        if log.rows == NULL:
            return cnp.PyArray_EMPTY(2, shape, self.library.type_number, 0)
        cdef cnp.ndarray rows = cnp.PyArray_SimpleNewFromData(2, shape, self.library.type_number, log.rows)
        cnp.set_array_base(rows, PyCapsule_New(log.rows, NULL, free_rows))
        log.rows, log.count, log.capacity = NULL, 0, 0
        return rows

    @property
    def t(self):
        return self.report.t

    @property
    def doubt(self):
        """None, or its kind, culprit and time."""
        r = self.report
        return (<int>r.doubt, r.doubted, r.doubt_time) if r.doubt else None

    @property
    def is_on_switch(self):
        return self.report.is_on_switch != 0

    @property
    def next_tick(self):
        return self.report.next_tick

    @property
    def y(self):
        return self.library.copy(self.report.y, self.library.model.states)

    @property
    def p(self):
        return self.library.copy(self.report.p, self.library.model.params)

    @property
    def atol(self):
        """For another integrator. It is a view, since the run may change it after each step."""
        cdef cnp.npy_intp count = self.library.model.states
        view = cnp.PyArray_SimpleNewFromData(1, &count, cnp.NPY_DOUBLE, <double *>self.report.atol)
        cnp.set_array_base(view, self)
        return view

    @property
    def fault(self):
        return self.report.culprit, self.report.amount

    @property
    def sample_count(self):
        return self.report.samples.count

    @property
    def steps(self):
        return self.report.steps

    @property
    def closed_contacts(self):
        return self.report.closed_contacts

    @property
    def stats(self):
        r = self.report
        return {
            "steps": r.steps, "rejected_steps": r.rejected, "implicit_steps": r.implicit_steps,
            "bridges": r.bridges,
            "events": r.events, "order": r.order,
        }


include "rhs.pxi"
include "followed.pxi"
include "batch.pxi"
