# Part of _native.pyx: a smooth run whose tangents follow it in SIMD lanes.

cdef extern from "batch.h" nogil:
    ctypedef struct mg_tangent_job:
        int directions
        long long sample_count
        double rtol, length
        const double *atol
        const double *tables
        const double *times
        const double *p
        const double *p_tangents
        const double *y_tangents
        double *y
        double *rates
        double *outputs
        double *growth

    ctypedef struct mg_dual_lanes:
        void *(*create)(const mg_tangent_job *, double, const double *, const double *) noexcept nogil
        int (*follow)(void *, double, const double *, int) noexcept nogil
        void (*destroy)(void *) noexcept nogil


cdef class FollowedRun(Run):
    """A run that takes its tangents along, step by step. If they give up, it goes on alone.

    Call `attach` with the arrays of mg_tangent_job, and then `start`, once each.
    """

    cdef const mg_dual_lanes *lanes
    cdef mg_tangent_job job
    cdef void *follower
    cdef object arrays
    cdef readonly bint gave_up

    def attach(
        self, entry, y_tangents, p_tangents, *, times=(), y=None, rates=None, outputs=None,
        growth=None, double length=1,
    ):
        cdef Library library = self.library
        cdef Py_ssize_t count = len(y_tangents), rows = count * len(times)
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
        cdef mg_report *r = self.report
        status = Run.start(self, t, initial, p, options)
        if status == MG_OK and self.lanes != NULL and self.follower == NULL:
            self.job.rtol, self.job.p = r.rtol, r.p
            if options.c.atol:
                self.job.atol = r.atol
            self.follower = self.lanes.create(&self.job, t, data(initial, self.n), r.y)
        self.gave_up = self.follower == NULL
        return status

    def advance(self, double to, long budget):
        cdef mg_report *r = self.report
        cdef mg_status status = MG_PAUSED
        cdef long long steps, samples = r.samples.count
        if self.gave_up or self.follower == NULL:
            return Run.advance(self, to, budget)
        with nogil:
            while status == MG_PAUSED and budget > 0 and not self.gave_up:
                steps = r.steps
                status = self.engine.advance(self.run, to, 1)
                if r.steps > steps or steps == 0:
                    self.gave_up = not self.lanes.follow(self.follower, r.t, r.y, r.order)
                budget, samples = budget - 1 - (r.samples.count - samples) // 8, r.samples.count
        return status
