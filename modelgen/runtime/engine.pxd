# engine.h and batch.h, as far as Python needs them. An mg_real is one double or, in a variant, two.

cdef extern from "engine.h" nogil:
    enum: MG_ABI, MG_FIT_ORDER

    enum: MG_EVENT, MG_LOG_TIME, MG_LOG_SOURCE, MG_LOG_KIND

    ctypedef enum mg_status:
        MG_OK, MG_PAUSED

    ctypedef enum mg_quantity:
        MG_RATES, MG_JACOBIAN, MG_START_STATE, MG_OUTPUTS, MG_INVERSE_DYNAMICS, MG_OUTPUT_JACOBIAN

    ctypedef enum mg_method:
        MG_TAYLOR

    ctypedef struct mg_series_size:
        int operations

    ctypedef struct mg_model:
        int abi
        const void *engine
        int states, params, outputs, public_rows, guards
        mg_series_size free_size, held_size

    ctypedef struct mg_options:
        double rtol, max_step, time_tangent
        const double *atol
        const double *guess
        const double *inputs
        long long input_count
        long long max_events
        int direction, until_rest, keep_events, keep_steps, stop_source, stop_count
        int follows, steady_steps, opens_idle, is_piece
        mg_method method
        double step

    ctypedef struct mg_samples:
        long long wanted, count
        int ends_with_sample
        double *t
        double *y
        double *rates
        double *outputs
        double *forces
        long long force_stride

    ctypedef struct mg_log:
        double *rows
        long long count, capacity
        int width

    ctypedef struct mg_report:
        double t, next_tick, doubt_time, amount, rtol
        const double *atol
        double *y
        double *p
        long long steps, rejected, events, implicit_steps, bridges
        int order, culprit, closed_contacts
        double step_part
        int doubt, doubted, is_on_switch
        const double *row_accelerations
        mg_samples samples
        mg_log event_log, step_log

    ctypedef struct mg_run

    ctypedef struct mg_engine:
        int doubles_per_real
        mg_run *(*create)(const mg_model *, const double *) noexcept nogil
        void (*destroy)(mg_run *) noexcept nogil
        mg_report *(*report_of)(mg_run *) noexcept nogil
        mg_status (*start)(mg_run *, double, const double *, const double *, const mg_options *) noexcept nogil
        mg_status (*advance)(mg_run *, double, long) noexcept nogil
        mg_status (*set)(mg_run *, const double *, const double *) noexcept nogil
        void (*take_last_sample)(mg_run *) noexcept nogil
        mg_status (*settle)(mg_run *, double) noexcept nogil
        mg_status (*follow)(mg_run *, double, const double *) noexcept nogil
        mg_status (*evaluate)(mg_run *, mg_quantity, double, const double *, const double *, double *) noexcept nogil
        mg_status (*evaluate_impact)(mg_run *, double, const double *, const double *, const int *, int, double *) noexcept nogil

    const mg_engine mg_engine_table

cdef extern from "batch.h" nogil:
    ctypedef struct mg_batch:
        long long runs, sample_count
        double t0, t1, rtol, max_step
        int order
        const double *atol
        const double *times
        const double *p
        double *y
        double *samples
        long long *steps
        const double *cancelled

    ctypedef struct mg_points:
        long long count
        int is_jacobian
        const double *t
        const double *y
        const double *p
        double *out

    ctypedef struct mg_lanes:
        void (*run)(const mg_batch *) noexcept nogil
        int (*evaluate)(const mg_points *) noexcept nogil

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
        int (*follow)(void *, double, const double *, int, double) noexcept nogil
        void (*destroy)(void *) noexcept nogil
