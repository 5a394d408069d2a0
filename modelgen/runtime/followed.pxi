# Part of _native.pyx: a smooth run whose tangents follow it in SIMD lanes.


cdef class FollowedRun(Run):
    """A run that takes its tangents along, step by step. If they give up, it goes on alone.

    Call `attach` with the arrays of mg_tangent_job before `start`. In a batch, those that take
    samples have a first axis for so many `runs`.
    """

    cdef const mg_dual_lanes *lanes
    cdef mg_tangent_job job
    cdef void *follower
    cdef object arrays
    cdef readonly bint gave_up

    def attach(
        self, entry, y_tangents, p_tangents, *, times=(), y=None, rates=None, outputs=None,
        growth=None, double length=1, Py_ssize_t runs=1,
    ):
        cdef Library library = self.library
        cdef Py_ssize_t count = len(y_tangents), rows = runs * count * len(times)
        times = np.array(times, dtype=np.float64)
        self.arrays = y_tangents, p_tangents, times, y, rates, outputs, growth
        self.lanes = <const mg_dual_lanes *>PyCapsule_GetPointer(entry, "modelgen.entry")
        self.job = mg_tangent_job(
            count, len(times), 0, length, NULL, <double *>cnp.PyArray_DATA(library.tables),
            data(times, len(times)), NULL, data(p_tangents, count * self.n_params),
            data(y_tangents, count * self.n), data(y, rows * self.n), data(rates, rows * self.n),
            data(outputs, rows * library.model.outputs), data(growth, count),
        )

    def __dealloc__(self):
        if self.follower != NULL:
            self.lanes.destroy(self.follower)

    def start(self, double t, initial, p, Options options):
        data(options.atol, self.library.model.states)
        return self.begin(t, data(initial, self.n), data(p, self.n_params), &options.c)

    def advance(self, double to, long budget):
        cdef mg_status status
        with nogil:
            status = self.go(to, budget)
        return status

    cdef mg_status begin(
        self, double t, const double *initial, const double *p, const mg_options *options
    ) noexcept nogil:
        cdef mg_report *r = self.report
        cdef mg_status status = self.engine.start(self.run, t, initial, p, options)
        if self.follower != NULL:
            self.lanes.destroy(self.follower)
            self.follower = NULL
        if status == MG_OK and self.lanes != NULL:
            self.job.rtol, self.job.p = r.rtol, r.p
            if options.atol:
                self.job.atol = r.atol
            self.follower = self.lanes.create(&self.job, t, initial, r.y)
        self.gave_up = self.follower == NULL
        return status

    cdef mg_status go(self, double to, long budget) noexcept nogil:
        cdef mg_report *r = self.report
        cdef mg_status status = MG_PAUSED
        cdef long long steps, samples = r.samples.count
        if self.gave_up:
            return self.engine.advance(self.run, to, budget)
        while status == MG_PAUSED and budget > 0 and not self.gave_up:
            steps = r.steps
            status = self.engine.advance(self.run, to, 1)
            if r.steps > steps or steps == 0:
                self.gave_up = not self.lanes.follow(self.follower, r.t, r.y, r.order, r.step_part)
            budget, samples = budget - 1 - (r.samples.count - samples) // 8, r.samples.count
        return status


cdef class SingleStep(FollowedRun):
    """`System.step` of one state, with nothing between Python and C. It holds the GIL, so threads
    can share it. `attach` it with one time, and with a tangent for each state first."""

    cdef RightHandSide kernels
    cdef Options options
    cdef long budget

    def __init__(self, library, kernels, options, budget):
        self.kernels, self.options, self.budget = kernels, options, budget

    def take(self, y, dt, p, t):
        """None for any but the plainest arguments, and if the step is long or in any trouble."""
        if not (self.kernels.is_plain(t, y) and isinstance(dt, (float, int))):
            return None
        cdef const double *start = <double *>cnp.PyArray_DATA(y)
        cdef const double *values = self.kernels.parameters(p)
        cdef double first = t, end = first + <double>dt, total = end
        cdef Py_ssize_t i
        for i in range(self.n):
            total += start[i]
        if values == NULL or not (isfinite(total) and end > first):
            return None
        (<double *>self.job.times)[0] = end
        if self.begin(first, start, values, &self.options.c) or self.go(end, self.budget) or self.gave_up:
            return None
        return (
            self.library.copy(self.report.y, self.n),
            self.columns(0, self.n), self.columns(self.n, self.job.directions - self.n),
        )

    cdef cnp.ndarray columns(self, Py_ssize_t first, Py_ssize_t count):
        cdef cnp.npy_intp[2] shape = [self.n, count]
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 1)
        memcpy(cnp.PyArray_DATA(out), self.job.y + first * self.n, 8 * count * self.n)
        return out
