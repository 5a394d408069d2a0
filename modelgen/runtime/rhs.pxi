# Part of _native.pyx: `rhs` and the kernels for control, with nothing between Python and C.


cdef inline bint is_vector(value, Py_ssize_t length):
    if not cnp.PyArray_CheckExact(value):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>value
    return (
        cnp.PyArray_NDIM(array) == 1 and cnp.PyArray_DIM(array, 0) == length
        and cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(array)
    )


cdef class RightHandSide(Run):
    """The GIL is held from reading `p` to the result, so threads can share it."""

    cdef cnp.ndarray defaults, changed  # with the hidden parameters
    cdef dict places
    cdef cnp.ndarray point, results  # a state followed by accelerations; the forces or the outputs
    cdef int speeds, named_outputs
    cdef object general, explain

    def __init__(self, library, defaults, names, general, explain, speeds, named_outputs):
        """`general` checks and converts any arguments but the plainest, and calls back."""
        self.defaults, self.changed = defaults, defaults.copy()
        self.places = {name: place for place, name in enumerate(names)}
        self.general, self.explain = general, explain
        self.speeds, self.named_outputs = speeds, named_outputs
        self.point = np.zeros(2 * self.n)
        self.results = np.empty(max(self.n, self.library.outputs))

    def __reduce__(self):
        """As an attribute of the backend that `general` belongs to, which knows how to pickle."""
        return getattr, (self.general.__self__, "right_hand_side")

    def rhs(self, t, y, p=None):
        """The rates of the state `y`, `(n,)` or `(n, k)`. `p` is an array or a dict of changes."""
        if not self.is_plain(t, y):
            return self.general(t, y, p)
        cdef double time = t
        cdef cnp.ndarray out = self.library.empty(self.n)
        cdef const double *values = self.parameters(p)
        if values == NULL:
            return self.general(t, y, p)
        cdef mg_status status = self.engine.evaluate(
            self.run, MG_RATES, time, <double *>cnp.PyArray_DATA(y), values,
            <double *>cnp.PyArray_DATA(out),
        )
        if status != MG_OK:
            raise self.explain(status, self.fault, t, y)
        return out

    def jacobian(self, t, y, p):
        if not self.is_plain(t, y):
            t, y, p, _ = self.general.__self__.checked(t, y, p)
        cdef cnp.npy_intp[2] shape = [self.n, self.n]
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
        cdef const double *values = self.any_parameters(t, y, p)
        self.compute(MG_JACOBIAN, t, y, <double *>cnp.PyArray_DATA(y), values, out)
        return out

    def at_points(self, int quantity, cnp.ndarray t, cnp.ndarray points, p, Py_ssize_t width):
        """A row of `width` values for each row of `points`, and whether each lies on a switch."""
        cdef Py_ssize_t i, count = len(t), given = points.shape[1]
        cdef cnp.ndarray out = np.empty((count, width)), on_switch = np.zeros(count)
        cdef const double *times = data(t, count)
        cdef const double *rows = data(points, count * given)
        cdef const double *values = data(p, self.n_params)
        cdef double *found = data(out, count * width)
        cdef double *flags = data(on_switch, count)
        cdef mg_status status
        for i in range(count):
            status = self.engine.evaluate(
                self.run, <mg_quantity>quantity, times[i], rows + i * given, values, found + i * width
            )
            if status != MG_OK:
                raise self.explain(status, self.fault, times[i], points[i, : self.n])
            flags[i] = self.report.is_on_switch
        return out, on_switch

    def in_lanes(self, entry, bint is_jacobian, cnp.ndarray t, y, p):
        """The rates or their Jacobian, with the points last. None if any needs the engine."""
        cdef const mg_lanes *lanes = <const mg_lanes *>PyCapsule_GetPointer(entry, "modelgen.entry")
        cdef Py_ssize_t count = len(t)
        cdef cnp.ndarray out = np.empty([self.n] * (1 + is_jacobian) + [count])
        cdef mg_points points = mg_points(
            count, is_jacobian, data(t, count), data(y, self.n * count), data(p, self.n_params),
            <double *>cnp.PyArray_DATA(out),
        )
        return out if lanes.evaluate(&points) else None

    def inverse_dynamics(self, t, y, acceleration, p=None):
        """The generalised forces to add, one for each speed, for that acceleration in free motion."""
        if not (self.is_plain(t, y) and is_vector(acceleration, self.speeds)):
            return self.general.__self__.inverse_dynamics_of_any(t, y, acceleration, p)
        cdef double *point = <double *>cnp.PyArray_DATA(self.point)
        cdef const double *given = <double *>cnp.PyArray_DATA(acceleration)
        cdef cnp.ndarray out = self.library.empty(self.speeds)
        for i in range(self.speeds):
            if not isfinite(given[i]):
                self.general.__self__.checked(t, y, p, acceleration)  # which raises
        cdef const double *values = self.any_parameters(t, y, p)
        memcpy(point, cnp.PyArray_DATA(y), 8 * self.n)
        memcpy(point + self.n, given, 8 * self.speeds)
        self.compute(MG_INVERSE_DYNAMICS, t, y, point, values, self.results)
        memcpy(cnp.PyArray_DATA(out), cnp.PyArray_DATA(self.results), 8 * self.speeds)
        return out

    def outputs(self, t, y, p):
        """The user's outputs. Some may not be finite."""
        if not self.is_plain(t, y):
            t, y, p, _ = self.general.__self__.checked(t, y, p)
        cdef cnp.ndarray out = self.library.empty(self.named_outputs)
        cdef const double *values = self.any_parameters(t, y, p)
        self.compute(MG_OUTPUTS, t, y, <double *>cnp.PyArray_DATA(y), values, self.results)
        cdef const double *energy = <double *>cnp.PyArray_DATA(self.results)
        memcpy(cnp.PyArray_DATA(out), energy + 1, 8 * self.named_outputs)
        return out

    def output_jacobian(self, t, y, p):
        """Likewise their gradients by the state, in rows."""
        if not self.is_plain(t, y):
            t, y, p, _ = self.general.__self__.checked(t, y, p)
        cdef cnp.npy_intp[2] shape = [self.named_outputs, self.n]
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
        cdef const double *values = self.any_parameters(t, y, p)
        self.compute(MG_OUTPUT_JACOBIAN, t, y, <double *>cnp.PyArray_DATA(y), values, out)
        return out

    cdef inline bint is_plain(self, t, y):
        return isinstance(t, (float, int)) and is_vector(y, self.n)

    cdef int compute(
        self, mg_quantity quantity, t, y, const double *point, const double *p, cnp.ndarray out
    ) except -1:
        cdef mg_status status = self.engine.evaluate(
            self.run, quantity, t, point, p, <double *>cnp.PyArray_DATA(out)
        )
        if status != MG_OK:
            raise self.explain(status, self.fault, t, y)
        return 0

    cdef const double *any_parameters(self, t, y, p) except? NULL:
        cdef const double *values = self.parameters(p)
        return values if values != NULL else self.parameters(self.general.__self__.checked(t, y, p)[2])

    cdef const double *parameters(self, p) except? NULL:
        cdef const double *defaults = <double *>cnp.PyArray_DATA(self.defaults)
        cdef double *values = <double *>cnp.PyArray_DATA(self.changed)
        if p is None:
            return defaults
        memcpy(values, defaults, 8 * self.n_params)
        if is_vector(p, len(self.places)):
            memcpy(values, cnp.PyArray_DATA(p), 8 * len(self.places))
        elif type(p) is dict:
            for name, value in (<dict>p).items():
                if not (type(name) is str and name in self.places and isinstance(value, (float, int))):
                    return NULL
                values[<Py_ssize_t>self.places[name]] = value
        else:
            return NULL
        for place in range(self.n_params):
            if not isfinite(values[place]):
                return NULL
        return values
