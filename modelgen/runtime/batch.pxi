# Part of _native.pyx: the runs of an ensemble.

cdef class Batch(FollowedRun):
    """Many runs in a row, with no Python between them. Tangents that give up end the batch."""

    cdef public int section  # the source whose occurrences are kept, if the options keep events
    cdef public object shifts  # of each run's span, if any; it then has its own row of `times`
    cdef public object goes_on  # if not None: not 0 for each run that starts where the last ended
    cdef public object on_switch  # if not None, it gets each run's `is_on_switch`
    cdef mg_log points  # rows of: the run, the time, and the state after

    def __dealloc__(self):
        free(self.points.rows)

    cdef bint keep_points(self, Py_ssize_t run) noexcept nogil:
        """Empties the event log, so that memory follows the points. False if memory is short."""
        cdef mg_log *log = &self.report.event_log
        cdef mg_log *kept = &self.points
        cdef const double *row
        cdef double *point
        cdef long long i, count = log.count
        log.count, kept.width = 0, 2 + self.n
        for i in range(count):
            row = log.rows + i * log.width
            if row[<int>MG_LOG_SOURCE] != self.section or row[<int>MG_LOG_KIND] > <int>MG_EVENT:
                continue
            if kept.count == kept.capacity:
                point = <double *>realloc(kept.rows, 8 * kept.width * (64 + kept.count * 3 // 2))
                if point == NULL:
                    return False
                kept.rows, kept.capacity = point, 64 + kept.count * 3 // 2
            point = kept.rows + kept.count * kept.width
            point[0], point[1] = run, row[<int>MG_LOG_TIME]
            memcpy(point + 2, row + log.width - self.n, 8 * self.n)
            kept.count += 1
        return True

    def take_points(self):
        self.points.width = 2 + self.n
        return self.take_rows(&self.points)

    def run_all(
        self, double t0, double t1, Options options, long budget, cnp.ndarray cancelled,
        initial, p, cnp.ndarray times, ends, y_final, sample_counts, y, rates, outputs, forces,
    ):
        """`ends` gets each run's status, culprit, amount, time and count of events.

        Any guess in the options has a row for each run.
        """
        cdef const mg_model *m = self.library.model
        cdef Py_ssize_t i, runs = len(ends), count = times.shape[times.ndim - 1]
        cdef Py_ssize_t each = count * self.library.width  # doubles, for a quantity of one run
        cdef const double *shifts = data(self.shifts, runs)
        cdef const double *goes_on = data(self.goes_on, runs)
        cdef double *on_switch = data(self.on_switch, runs)
        cdef double shift
        cdef double *start
        cdef Py_ssize_t tangents = self.job.directions * count
        cdef mg_samples s = mg_samples(
            0 if y is None else count, 0, 0, data(times, count * (runs if shifts else 1)),
            data(y, runs * each * m.states), data(rates, runs * each * m.states),
            data(outputs, runs * each * m.outputs), data(forces, runs * each * m.public_rows), 0,
        )
        cdef double *starts = data(initial, runs * self.n)
        cdef const double *values = data(p, runs * self.n_params)
        cdef double *end = data(ends, runs * 5)
        cdef double *finals = data(y_final, runs * self.n)
        cdef long long *sampled = <long long *>data(sample_counts, runs)
        cdef volatile double *cancel = data(cancelled, 1)
        cdef mg_report *r = self.report
        cdef mg_status status
        with nogil:
            for i in range(runs):
                shift = shifts[i] if shifts else 0
                start, self.job.times = starts + i * self.n, s.t
                if i and goes_on and goes_on[i]:
                    memcpy(start, finals + (i - 1) * self.n, 8 * self.n)
                status = self.begin(t0 + shift, start, values + i * self.n_params, &options.c)
                if status == MG_OK:
                    r.samples = s
                    status = MG_PAUSED
                    while status == MG_PAUSED and not cancel[0]:
                        status = self.go(t1 + shift, budget)
                        if not self.keep_points(i):
                            raise MemoryError("A section has too many points.")
                    memcpy(finals + i * self.n, r.y, 8 * self.n)
                    sampled[i] = r.samples.count
                if cancel[0] or (self.lanes and self.gave_up):
                    break
                end[0], end[1], end[2] = <int>status, r.culprit, r.amount
                end[3], end[4] = r.t, r.events
                end += 5
                if on_switch:
                    on_switch[i] = r.is_on_switch
                options.c.guess = options.c.guess + m.states if options.c.guess else NULL
                s.t = s.t + count if shifts else s.t
                s.y = s.y + each * m.states if s.y else NULL
                s.rates = s.rates + each * m.states if s.rates else NULL
                s.outputs = s.outputs + each * m.outputs if s.outputs else NULL
                s.forces = s.forces + each * m.public_rows if s.forces else NULL
                if self.lanes:
                    self.job.y += tangents * m.states
                    self.job.rates += tangents * m.states
                    self.job.outputs += tangents * m.outputs

    def run_in_lanes(
        self, entry, double t0, double t1, Options options, cnp.ndarray cancelled,
        initial, p, cnp.ndarray times, y_final, steps, y, rates=None, outputs=None,
    ):
        """`steps` is left alone for the runs that the lanes give up."""
        cdef const mg_lanes *lanes = <const mg_lanes *>PyCapsule_GetPointer(entry, "modelgen.entry")
        cdef Py_ssize_t i, at, runs = len(steps), count = len(times), n = self.n
        cdef Py_ssize_t width = self.library.model.outputs
        cdef const double *starts = data(initial, runs * n)
        cdef const double *values = data(p, runs * self.n_params)
        cdef const double *own
        cdef double *finals = data(y_final, runs * n)
        cdef long long *taken = <long long *>data(steps, runs)
        cdef double *rate = data(rates, runs * count * n)
        cdef double *output = data(outputs, runs * count * width)
        # The engine has the last word on the tolerances and the order.
        self.engine.start(self.run, t0, starts, values, &options.c)
        cdef const double *atol = NULL
        if options.c.atol:
            atol = self.report.atol
        cdef mg_batch b = mg_batch(
            runs, count, t0, t1, self.report.rtol, options.c.max_step, self.report.order,
            atol, data(times, count), values, finals,
            data(y, runs * count * n), taken, data(cancelled, 1),
        )
        with nogil:
            for i in range(runs):
                own = values + i * self.n_params
                if self.engine.evaluate(self.run, MG_START_STATE, t0, starts + i * n, own, finals + i * n):
                    finals[i * n] = NAN
            lanes.run(&b)
            for at in range(runs * count if rate else 0):
                i = at // count
                own = values + i * self.n_params
                if taken[i] and (
                    self.engine.evaluate(self.run, MG_RATES, b.times[at % count], b.samples + at * n, own, rate + at * n)
                    or self.engine.evaluate(self.run, MG_OUTPUTS, b.times[at % count], b.samples + at * n, own, output + at * width)
                ):
                    taken[i] = 0
